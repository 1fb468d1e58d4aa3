cc_library(
    name = "freezing",
    srcs = [
        "freezing.cc",
        "handle_flow.cc",
        "handle_flow.h",
    ],
    hdrs = ["freezing.h"],
    visibility = ["//:from_optimizer"],
    deps = [
        "//graph:op",
        "//graph/ops",
    ],
)
