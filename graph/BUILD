package(default_visibility = ["//visibility:public"])

cc_library(
    name = "tensor",
    srcs = [
        "dtype.cc",
        "limits.cc",
        "names.cc",
        "shape.cc",
        "symbols.cc",
        "tensor.cc",
    ],
    hdrs = [
        "dtype.h",
        "limits.h",
        "names.h",
        "shape.h",
        "status_macros.h",
        "symbols.h",
        "tensor.h",
    ],
    deps = ["@deps//:absl"],
)

cc_library(
    name = "device_name",
    srcs = ["device_name.cc"],
    hdrs = ["device_name.h"],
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
    name = "ir",
    srcs = [
        "graph.cc",
        "link.cc",
        "traversal.cc",
        "verifier.cc",
    ],
    hdrs = [
        "disjoint_sets.h",
        "graph.h",
        "link.h",
        "traversal.h",
        "verifier.h",
    ],
    visibility = ["//graph:__subpackages__"],
    deps = [
        ":op",
        "//graph/ops",
    ],
)

# Functions come after autodiff, which gives the body of a SymbolicGradient.
cc_library(
    name = "graph",
    srcs = [
        "function.cc",
        "function_export.cc",
    ],
    hdrs = [
        "function.h",
        "function_export.h",
    ],
    implementation_deps = ["//graph/autodiff"],
    deps = [":ir"],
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
