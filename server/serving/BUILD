package(default_visibility = ["//:from_server"])

cc_library(
    name = "serving",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//executor",
        "//executor/models",
        "//graph",
        "//graph/io",
        "//graph/io:checkpoint",
        "//graph/ops",
        "//proto:serving",
        "//server:calls",
        "//server:translate",
        "@deps//:glog",
    ],
)
