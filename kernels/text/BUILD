package(default_visibility = ["//:from_kernels"])

cc_library(
    name = "hashes",
    srcs = ["hashes.cc"],
    hdrs = ["hashes.h"],
)

cc_library(
    name = "text",
    srcs = [
        "buckets.cc",
        "characters.cc",
        "formatting.cc",
        "joining.cc",
        "ngrams.cc",
        "regex.cc",
        "splitting.cc",
        "strings.cc",
        "strings.h",
        "unicode.cc",
    ],
    hdrs = ["kernels.h"],
    deps = [
        ":hashes",
        ":numbers",
        "//graph/ops",
        "//kernels:kernel",
        "//kernels/containers",
        "//kernels/cpu",
        "@deps//:icu",
        "@deps//:re2",
    ],
)

cc_library(
    name = "numbers",
    srcs = ["numbers.cc"],
    hdrs = ["numbers.h"],
    deps = ["//kernels:kernel"],
)
