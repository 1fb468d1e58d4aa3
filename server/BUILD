load("//proto:proto.bzl", "cc_proto")

cc_library(
    name = "server",
    srcs = [
        "call_loop.cc",
        "call_loop.h",
        "graphopt_service.cc",
        "health_service.cc",
        "master_service.cc",
        "server.cc",
        "services.cc",
        "services.h",
        "step_call.h",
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
        "//kernels/gpu",
        "//optimizer",
        "//proto:graphopt",
        "//proto:master",
        "@deps//:grpc",
    ],
)

cc_proto(
    name = "health",
    srcs = ["health.proto"],
    grpc = True,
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
