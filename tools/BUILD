load("@deps//:environment.bzl", "SANITIZER")

cc_binary(
    name = "graphopt",
    # The loader looks for each symbol library by library. These define the most, so they go
    # before Abseil's ninety.
    linkopts = [
        "-lgrpc",
        "-ldnnl",
        "-lprotobuf",
        "-lstdc++",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//kernels/gpu/cuda:discovery",
        "//tools/cli:main",
    ] + ([] if SANITIZER else ["//tools/cli:pooled_new"]),  # A sanitizer must see each block.
)
