# `./dev random-graphs` runs this with other arguments.
cc_test(
    name = "random_graphs",
    size = "medium",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    args = ["--graphs=2000"],
    deps = [
        "//executor",
        "//graph",
        "//graph/io",
        "//graph/ops",
        "//kernels",
        "//optimizer",
        "//tools/golden",
    ],
)
