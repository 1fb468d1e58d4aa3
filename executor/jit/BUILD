cc_library(
    name = "jit",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["test_cluster.h"],
    ),
    visibility = ["//executor:__subpackages__"],
    deps = [
        "//executor:base",
        "//graph/io",
        "//kernels",
        "//kernels:instruction_set",
        "//kernels/elementwise",
        "//kernels/layers",
        "//kernels/tiles",
        "@deps//:glog",
        "@deps//:llvm",
    ],
)

cc_test(
    name = "jit_test",
    size = "small",
    srcs = glob(["*_test.cc"]) + ["test_cluster.h"],
    deps = [
        ":jit",
        "//graph/io",
        "@deps//:gtest_main",
    ],
)
