cc_library(
    name = "library",
    srcs = [
        "model.cc",
        "module.cc",
        "reversal.cc",
    ],
    hdrs = [
        "model.h",
        "module.h",
        "reversal.h",
    ],
    deps = ["//api"],
)

cc_binary(
    name = "seq2seq",
    srcs = ["main.cc"],
    deps = [":library"],
)

cc_test(
    name = "seq2seq_test",
    size = "medium",
    srcs = ["seq2seq_test.cc"],
    deps = [
        ":library",
        "@deps//:gtest_main",
    ],
)
