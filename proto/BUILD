load(":proto.bzl", "cc_proto")

# Messages stay at the edges: the IR, the passes and the kernels never see them.
package(default_visibility = [
    "//graph:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

cc_proto(
    name = "graph",
    srcs = ["graph.proto"],
)

cc_proto(
    name = "example",
    srcs = ["example.proto"],
)

cc_proto(
    name = "checkpoint",
    srcs = ["checkpoint.proto"],
    deps = [":graph"],
)

cc_proto(
    name = "saved_model",
    srcs = ["saved_model.proto"],
    deps = [":graph"],
)

cc_proto(
    name = "config",
    srcs = [
        "config.proto",
        "error_codes.proto",
    ],
    deps = [":graph"],
)

cc_proto(
    name = "master",
    srcs = ["master.proto"],
    grpc = True,
    deps = [
        ":config",
        ":graph",
    ],
)

cc_proto(
    name = "graphopt",
    srcs = ["graphopt.proto"],
    grpc = True,
    deps = [
        ":config",
        ":graph",
    ],
)

cc_proto(
    name = "serving",
    srcs = [
        "serving.proto",
        "serving_config.proto",
    ],
    deps = [
        ":config",
        ":graph",
        ":saved_model",
    ],
)

cc_proto(
    name = "serving_services",
    srcs = ["serving_services.proto"],
    grpc = True,
    deps = [":serving"],
)
