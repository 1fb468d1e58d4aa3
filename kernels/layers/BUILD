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
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//kernels:kernel",
        "//kernels/cpu",
        "//kernels/elementwise",
        "@deps//:eigen",
        "@deps//:onednn",
    ],
)

cc_test(
    name = "layers_test",
    size = "small",
    srcs = ["layers_test.cc"],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        "//kernels",
        "@deps//:gtest_main",
    ],
)
