cc_library(
    name = "cost",
    srcs = [
        "called_bodies.cc",
        "node_cost.cc",
        "summary.cc",
    ],
    hdrs = [
        "called_bodies.h",
        "node_cost.h",
        "summary.h",
    ],
    visibility = ["//:from_server"],
    deps = [
        "//graph",
        "//optimizer",
    ],
)
