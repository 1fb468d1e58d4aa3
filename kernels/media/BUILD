cc_library(
    name = "media",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "kernels.h",
        ],
    ),
    hdrs = ["kernels.h"],
    # The kernels are plain loops, some with branches, that the compiler must vectorize.
    copts = [
        "-fvect-cost-model=dynamic",
        "-fno-trapping-math",
    ],
    visibility = ["//:from_kernels"],
    deps = [
        "//graph:op",
        "//graph/ops",
        "//kernels:kernel",
        "//kernels/algebra:line_transform",
        "//kernels/cpu",
        "//kernels/cpu:loops",
    ],
)

cc_test(
    name = "media_test",
    size = "small",
    srcs = ["media_test.cc"],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        "//kernels/cpu:test_tensors",
        "@deps//:gtest_main",
    ],
)
