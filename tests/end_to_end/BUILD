cc_test(
    name = "end_to_end_test",
    srcs = [
        "command_test.cc",
        "explaining_test.cc",
        "harness.cc",
        "harness.h",
        "inspect_test.cc",
        "server_test.cc",
        "steering_test.cc",
        "verifying_test.cc",
        "watching_test.cc",
    ],
    data = [
        "//examples",
        "//tools:graphopt",
        "@deps//:grpcurl",
    ],
    env = {"GRPCURL": "$(rootpath @deps//:grpcurl)"},
    deps = [
        "//graph",
        "//graph/io",
        "@deps//:gtest_main",
        "@deps//:protobuf",
    ],
)
