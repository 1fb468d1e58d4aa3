# What plain plans and compiled programs share.
cc_library(
    name = "base",
    srcs = [
        "buffer_pool.cc",
        "region.cc",
    ],
    hdrs = [
        "buffer_pool.h",
        "operands.h",
        "region.h",
    ],
    visibility = ["//executor:__subpackages__"],
    deps = [
        "//graph",
        "//kernels:kernel",
    ],
)

cc_library(
    name = "executor",
    srcs = [
        "call_step.cc",
        "call_step.h",
        "cluster_step.cc",
        "cluster_step.h",
        "endpoints.cc",
        "endpoints.h",
        "executable.cc",
        "executable.h",
        "free_list.h",
        "model.h",
        "op_step.cc",
        "op_step.h",
        "partition_graph.cc",
        "partition_graph.h",
        "plan.cc",
        "plan.h",
        "recording.cc",
        "recording.h",
        "session.cc",
        "step.h",
    ],
    hdrs = [
        "session.h",
        "trace.h",
    ],
    visibility = ["//:from_executor"],
    deps = [
        ":base",
        "//executor/jit",
        "//kernels",
        "//optimizer",
    ],
)

cc_test(
    name = "executor_test",
    size = "small",
    srcs = [
        "compiled_test.cc",
        "session_test.cc",
        "test_support.h",
    ],
    deps = [
        ":executor",
        "//graph/io",
        "@deps//:gtest_main",
    ],
)
