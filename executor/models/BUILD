cc_library(
    name = "models",
    srcs = [
        "frozen_model.cc",
        "state_nodes.cc",
        "state_nodes.h",
    ],
    hdrs = ["frozen_model.h"],
    visibility = ["//:from_executor"],
    deps = [
        "//executor",
        "//graph",
        "//graph/io:model_file",
        "//optimizer/freezing",
    ],
)
