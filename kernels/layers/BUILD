cc_library(
    name = "layers",
    srcs = [
        "convolution.cc",
        "fused.cc",
        "fused.h",
        "gradients.h",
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
