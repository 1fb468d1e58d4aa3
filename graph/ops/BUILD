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
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        ":signatures",
        "//graph:op",
    ],
)
