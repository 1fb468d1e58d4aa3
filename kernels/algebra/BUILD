cc_library(
    name = "algebra",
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
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//kernels:kernel",
        "//kernels/cpu",
        "//kernels/elementwise",
        "//kernels/layers",
        "@deps//:eigen",
    ],
)
