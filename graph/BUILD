package(default_visibility = ["//visibility:public"])

cc_library(
    name = "tensor",
    srcs = [
        "dtype.cc",
        "names.cc",
        "shape.cc",
        "tensor.cc",
    ],
    hdrs = [
        "dtype.h",
        "names.h",
        "shape.h",
        "status_macros.h",
        "tensor.h",
    ],
    deps = ["@deps//:absl"],
)

cc_library(
    name = "op",
    srcs = [
        "attr.cc",
        "op.cc",
        "shape_context.cc",
    ],
    hdrs = [
        "attr.h",
        "graph_spec.h",
        "op.h",
        "shape_context.h",
    ],
    deps = [":tensor"],
)

cc_library(
    name = "graph",
    srcs = [
        "function.cc",
        "graph.cc",
        "link.cc",
        "traversal.cc",
        "verifier.cc",
    ],
    hdrs = [
        "function.h",
        "graph.h",
        "link.h",
        "traversal.h",
        "verifier.h",
    ],
    deps = [
        ":op",
        "//graph/ops",
    ],
)

cc_test(
    name = "graph_test",
    size = "small",
    srcs = ["graph_test.cc"],
    deps = [
        ":graph",
        "@deps//:gtest_main",
    ],
)
