load("//proto:proto.bzl", "cc_proto")

package(default_visibility = ["//:from_server"])

cc_library(
    name = "server",
    srcs = [
        "call_loop.cc",
        "call_loop.h",
        "graphopt_service.cc",
        "health_service.cc",
        "listening.cc",
        "listening.h",
        "master_service.cc",
        "server.cc",
        "services.cc",
        "services.h",
        "serving_services.cc",
        "step_call.h",
    ],
    hdrs = ["server.h"],
    deps = [
        ":calls",
        ":health",
        ":sessions",
        ":tls",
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
        "//proto:serving_services",
        "//server/rest:http_server",
        "//server/rest:routes",
        "//server/serving",
        "@deps//:grpc",
    ],
)

cc_proto(
    name = "health",
    srcs = ["health.proto"],
    grpc = True,
)

cc_library(
    name = "tls",
    hdrs = ["tls.h"],
)

cc_library(
    name = "calls",
    srcs = [
        "calls.cc",
        "errors.cc",
        "metrics.cc",
    ],
    hdrs = [
        "calls.h",
        "errors.h",
        "limits.h",
        "metrics.h",
    ],
    deps = [
        "//executor:base",
        "//graph:tensor",
        "@deps//:glog",
        "@deps//:prometheus",
        "@deps//:protobuf",
    ],
)

cc_library(
    name = "sessions",
    srcs = [
        "client_session.cc",
        "session_table.cc",
    ],
    hdrs = [
        "client_session.h",
        "session_table.h",
    ],
    deps = [
        ":calls",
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
        ":sessions",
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
        ":calls",
        ":server",
        ":sessions",
        ":translate",
        "//graph/io",
        "//graph/io:protos",
        "//proto:graphopt",
        "//proto:master",
        "@deps//:grpc",
        "@deps//:gtest_main",
    ],
)
