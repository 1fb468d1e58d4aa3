cc_library(
    name = "sparse",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["kernels.h"],
    ),
    hdrs = ["kernels.h"],
    copts = ["-fvect-cost-model=dynamic"],  # For the rows of a product.
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/io",
        "//graph/ops",
        "//kernels:kernel",
        "//kernels/containers",
        "//kernels/cpu",
        "//kernels/text:hashes",
    ],
)
