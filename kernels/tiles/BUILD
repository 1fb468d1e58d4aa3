cc_library(
    name = "tiles",
    srcs = [
        "avx2.cc",
        "avx512.cc",
        "baseline.cc",
        "tiles.cc",
    ],
    hdrs = ["tiles.h"],
    textual_hdrs = glob(["*.inc"]),
    visibility = ["//:from_kernels"],
    deps = ["//kernels:instruction_set"],
)
