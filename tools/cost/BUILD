cc_library(
    name = "cost",
    srcs = [
        "node_cost.cc",
        "summary.cc",
    ],
    hdrs = [
        "node_cost.h",
        "summary.h",
    ],
    visibility = ["//:from_server"],
    deps = [
        "//graph",
        "//optimizer",
    ],
)
