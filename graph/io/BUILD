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
        "message_file.h",
        "notation.h",
        "npy.h",
    ],
    implementation_deps = [":other_formats"],
    visibility = ["//visibility:public"],
    deps = [
        ":protos",
        "//graph:op",
        "//graph:tensor",
        "//graph/ops",
        "//proto:graph",
    ],
)

cc_library(
    name = "other_formats",
    srcs = ["other_formats.cc"],
    hdrs = ["other_formats.h"],
    deps = ["//graph:tensor"],
)

cc_library(
    name = "tensor_part",
    srcs = ["tensor_part.cc"],
    hdrs = ["tensor_part.h"],
    visibility = ["//graph:__subpackages__"],
    deps = ["//graph:tensor"],
)

cc_library(
    name = "checkpoint",
    srcs = [
        "read_checkpoint.cc",
        "sorted_table.cc",
        "write_checkpoint.cc",
    ],
    hdrs = [
        "checkpoint.h",
        "sorted_table.h",
    ],
    visibility = ["//:from_kernels"],
    deps = [
        ":io",
        ":protos",
        ":tensor_part",
        "//proto:checkpoint",
        "@deps//:snappy",
    ],
)

cc_library(
    name = "model_file",
    srcs = [
        "read_model_file.cc",
        "write_saved_model.cc",
    ],
    hdrs = ["model_file.h"],
    implementation_deps = [":other_formats"],
    visibility = ["//:from_executor"],
    deps = [
        ":checkpoint",
        ":io",
        ":protos",
        "//proto:saved_model",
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
        "sorted_table_test.cc",
        "test_support.h",
    ],
    copts = ["-O0"],
    deps = [
        ":checkpoint",
        ":io",
        ":protos",
        "//graph:op",
        "//graph:tensor",
        "//proto:graph",
        "@deps//:gtest_main",
    ],
)
