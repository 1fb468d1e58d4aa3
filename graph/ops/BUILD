load("//third_party:embed.bzl", "embed_text")

embed_text(
    name = "signatures",
    src = "signatures.txt",
    symbol = "SignatureTable",
)

cc_library(
    name = "ops",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["examples.h"],
    ),
    implementation_deps = [
        ":examples",
        "//graph/io:tensor_part",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":signatures",
        "//graph:op",
    ],
)

# Apart, as most of the project depends on the headers of :ops, and only one family needs this.
cc_library(
    name = "examples",
    hdrs = ["examples.h"],
    visibility = ["//kernels/parsing:__pkg__"],
    deps = ["//graph:op"],
)

cc_test(
    name = "shape_rules_test",
    size = "small",
    srcs = ["shape_rules_test.cc"],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        ":ops",
        "//graph",
        "@deps//:gtest_main",
    ],
)
