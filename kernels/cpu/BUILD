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
        ],
    ),
    hdrs = ["families.h"],
    # The kernels are plain loops, some with branches, that the compiler must vectorize.
    copts = [
        "-fvect-cost-model=dynamic",
        "-fno-trapping-math",
    ],
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//kernels:kernel",
    ],
)
