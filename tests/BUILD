cc_test(
    name = "golden_test",
    size = "small",
    srcs = ["golden_test.cc"],
    data = glob(["golden/**"]),
    deps = [
        "//tools/golden",
        "//tools/golden:matchers",
        "@deps//:gtest_main",
    ],
)
