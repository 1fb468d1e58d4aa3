load("//proto:proto.bzl", "cc_proto")

cc_library(
    name = "server",
    srcs = [
        "graphopt_service.cc",
        "master_service.cc",
        "server.cc",
        "services.cc",
        "services.h",
    ],
    hdrs = ["server.h"],
    visibility = ["//:from_server"],
    deps = [
        ":errors",
        ":health",
        ":session_table",
        ":translate",
        "//executor",
        "//graph",
        "//graph:tensor",
        "//graph/io",
        "//graph/io:protos",
        "//kernels:kernel",
        "//optimizer",
        "//proto:graphopt",
        "//proto:master",
        "@deps//:grpc",
    ],
)

# No code refers to it: it is linked for its descriptor.
cc_proto(
    name = "health",
    srcs = ["health.proto"],
    alwayslink = True,
)

cc_library(
    name = "errors",
    srcs = ["errors.cc"],
    hdrs = ["errors.h"],
    deps = [
        "@deps//:glog",
        "@deps//:protobuf",
    ],
)

cc_library(
    name = "session_table",
    srcs = ["session_table.cc"],
    hdrs = ["session_table.h"],
    deps = [
        "//executor",
        "//graph",
        "//graph:tensor",
        "//graph/ops",
        "//optimizer",
        "@deps//:glog",
    ],
)

cc_library(
    name = "translate",
    srcs = ["translate.cc"],
    hdrs = ["translate.h"],
    deps = [
        ":session_table",
        "//executor",
        "//graph:tensor",
        "//graph/io:protos",
        "//optimizer",
        "//proto:config",
        "//proto:graphopt",
    ],
)

cc_test(
    name = "server_test",
    size = "small",
    srcs = ["server_test.cc"],
    copts = ["-O0"],
    deps = [
        ":errors",
        ":server",
        ":session_table",
        ":translate",
        "//graph/io",
        "//graph/io:protos",
        "//proto:graphopt",
        "//proto:master",
        "@deps//:grpc",
        "@deps//:gtest_main",
    ],
)
