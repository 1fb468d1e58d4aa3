cc_binary(
    name = "peak",
    srcs = ["peak.cc"],
    deps = [
        "//kernels:instruction_set",
        "//kernels:kernel",
    ],
)
