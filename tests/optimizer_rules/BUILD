cc_test(
    name = "rules_test",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = ["-O0"],
    data = [
        "//:docs/optimizer.md",
        "//tests:optimizer_goldens",
    ],
    deps = [
        "//executor",
        "//graph",
        "//graph/io",
        "//optimizer",
        "//tools/golden",
        "@deps//:gtest_main",
    ],
)
