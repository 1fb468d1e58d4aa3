cc_library(
    name = "io",
    srcs = [
        "file.cc",
        "format_tensor.cc",
        "literal.cc",
        "notation.cc",
        "npy.cc",
        "read_graph_file.cc",
        "write_graph_file.cc",
    ],
    hdrs = [
        "file.h",
        "graph_file.h",
        "literal.h",
        "notation.h",
        "npy.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":protos",
        "//graph:op",
        "//graph:tensor",
        "//graph/ops",
        "//proto:graph",
    ],
)

# Its headers include generated code, which is slow to compile.
cc_library(
    name = "protos",
    srcs = [
        "attr_proto.cc",
        "graph_proto.cc",
        "tensor_proto.cc",
    ],
    hdrs = [
        "attr_proto.h",
        "graph_proto.h",
        "tensor_proto.h",
    ],
    visibility = ["//:from_server"],
    deps = [
        "//graph:op",
        "//graph:tensor",
        "//proto:graph",
    ],
)

cc_test(
    name = "io_test",
    size = "small",
    srcs = [
        "file_test.cc",
        "graph_file_test.cc",
        "notation_test.cc",
        "npy_test.cc",
        "test_support.h",
    ],
    copts = ["-O0"],
    deps = [
        ":io",
        ":protos",
        "//graph:op",
        "//graph:tensor",
        "//proto:graph",
        "@deps//:gtest_main",
    ],
)
