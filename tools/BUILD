cc_binary(
    name = "graphopt",
    visibility = ["//visibility:public"],
    deps = ["//tools/cli:main"],
)
