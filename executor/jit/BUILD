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
        "//kernels/elementwise",
        "//kernels/layers",
        "@deps//:glog",
        "@deps//:llvm",
    ],
)
