cc_library(
    name = "cpu",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "families.h",
            "moves.h",
            "order_keys.h",
            "printing.h",
            "rows.h",
            "strided_copy.h",
            "test_tensors.h",
            "widening.h",
        ],
    ),
    hdrs = [
        "families.h",
        "moves.h",
        "order_keys.h",
        "printing.h",
        "rows.h",
        "strided_copy.h",
        "widening.h",
    ],
    # The kernels are plain loops, some with branches, that the compiler must vectorize.
    copts = [
        "-fvect-cost-model=dynamic",
        "-fno-trapping-math",
    ],
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//kernels:kernel",
        "@deps//:glog",
    ],
)

cc_library(
    name = "loops",
    hdrs = ["loops.h"],
    visibility = ["//kernels:__subpackages__"],
    deps = ["//graph:tensor"],
)

cc_library(
    name = "test_tensors",
    testonly = True,
    hdrs = ["test_tensors.h"],
    visibility = ["//kernels:__subpackages__"],
    deps = ["//kernels"],
)

cc_test(
    name = "cpu_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        ":cpu",
        ":test_tensors",
        "//kernels",
        "@deps//:gtest_main",
    ],
)
