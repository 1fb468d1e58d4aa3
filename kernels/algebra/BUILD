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
            "line_transform.*",
        ],
    ),
    hdrs = ["kernels.h"],
    visibility = ["//:from_kernels"],
    deps = [
        ":line_transform",
        "//graph/ops",
        "//kernels:kernel",
        "//kernels/cpu",
        "//kernels/elementwise",
        "//kernels/layers",
        "@deps//:eigen",
    ],
)

cc_library(
    name = "line_transform",
    srcs = ["line_transform.cc"],
    hdrs = ["line_transform.h"],
    visibility = ["//kernels:__subpackages__"],
    deps = ["@deps//:eigen"],
)
