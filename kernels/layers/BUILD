cc_library(
    name = "layers",
    srcs = [
        "convolution.cc",
        "kernels.cc",
        "onednn.cc",
        "onednn.h",
        "other_types.cc",
        "other_types.h",
        "pool.cc",
        "pool.h",
        "product.cc",
    ],
    hdrs = [
        "kernels.h",
        "layer.h",
    ],
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//kernels:kernel",
        "@deps//:eigen",
        "@deps//:onednn",
    ],
)

cc_test(
    name = "layers_test",
    size = "small",
    srcs = ["layers_test.cc"],
    deps = [
        "//kernels",
        "@deps//:gtest_main",
    ],
)
