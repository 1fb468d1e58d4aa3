cc_library(
    name = "jit",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//executor:__subpackages__"],
    deps = [
        "//executor:base",
        "//kernels",
        "//kernels:instruction_set",
        "//kernels/elementwise",
        "//kernels/layers",
        "@deps//:glog",
        "@deps//:llvm",
    ],
)

cc_test(
    name = "jit_test",
    size = "small",
    srcs = ["scheduler_test.cc"],
    deps = [
        ":jit",
        "//graph/io",
        "@deps//:gtest_main",
    ],
)
