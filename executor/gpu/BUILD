cc_library(
    name = "gpu",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//executor:__subpackages__"],
    deps = [
        "//executor:base",
        "//executor/jit",
        "//graph:device_name",
        "//graph/ops",
        "//kernels",
        "//kernels/elementwise",
        "//kernels/gpu",
        "//kernels/gpu:prelude_source",
        "//kernels/gpu:random_source",
        "//kernels/state",
        "@deps//:glog",
    ],
)
