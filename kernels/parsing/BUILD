cc_library(
    name = "parsing",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["kernels.h"],
    ),
    hdrs = ["kernels.h"],
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//graph/ops:examples",
        "//kernels:kernel",
        "//kernels/cpu",
        "//kernels/text:numbers",
    ],
)
