cc_binary(
    name = "graphopt",
    visibility = ["//visibility:public"],
    deps = [
        "//kernels/gpu/cuda:discovery",
        "//tools/cli:main",
    ],
)
