cc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "@deps//:absl",
        "@deps//:protobuf",
    ],
)
