cc_library(
    name = "codecs",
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
        "//kernels:kernel",
        "@deps//:gif",
        "@deps//:jpeg",
        "@deps//:png",
    ],
)
