cc_library(
    name = "layers",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "kernel_sequence.h",
            "kernels.h",
            "layer.h",
        ],
    ),
    hdrs = [
        "kernel_sequence.h",
        "kernels.h",
        "layer.h",
    ],
    copts = ["-fno-trapping-math"],  # Lets the compiler vectorize the pools' selections.
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//kernels:kernel",
        "//kernels/cpu",
        "//kernels/cpu:loops",
        "//kernels/elementwise",
        "//kernels/tiles",
        "@deps//:eigen",
        "@deps//:onednn",
    ],
)

cc_test(
    name = "layers_test",
    size = "small",
    srcs = [
        "layers_test.cc",
        "tiles_test.cc",
    ],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        ":layers",
        "//graph/ops",
        "//kernels",
        "//kernels:instruction_set",
        "@deps//:gtest_main",
    ],
)
