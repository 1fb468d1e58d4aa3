filegroup(
    name = "optimizer_goldens",
    srcs = glob(["golden/optimizer/**"]),
    visibility = ["//tests/optimizer_rules:__pkg__"],
)

cc_library(
    name = "golden_files",
    testonly = True,
    srcs = ["golden_test.cc"],
    data = glob(["golden/**"]),
    deps = [
        "//tools/golden",
        "//tools/golden:matchers",
        "@deps//:gtest_main",
    ],
    alwayslink = True,
)

cc_test(
    name = "golden_test",
    size = "small",
    deps = [":golden_files"],
)

# There is other code for processors without AVX2.
cc_test(
    name = "golden_sse_test",
    size = "small",
    env = {
        "GRAPHOPT_MAX_ISA": "baseline",
        "ONEDNN_MAX_CPU_ISA": "SSE41",
    },
    deps = [":golden_files"],
)

cc_test(
    name = "optimizer_test",
    size = "small",
    srcs = ["optimizer_test.cc"],
    deps = [
        "//tools/golden:matchers",
        "@deps//:gtest_main",
    ],
)

cc_test(
    name = "collected_graphs_test",
    size = "small",
    srcs = ["collected_graphs_test.cc"],
    copts = ["-O0"],
    deps = [
        "//api",
        "//tools/golden:matchers",
        "@deps//:gtest_main",
    ],
)

cc_test(
    name = "gradients_test",
    size = "small",
    srcs = ["gradients_test.cc"],
    copts = ["-O0"],
    data = glob(["gradient_cases/*.txt"]),
    deps = [
        "//executor",
        "//graph",
        "//graph/autodiff",
        "//graph/io",
        "@deps//:gtest_main",
    ],
)

genrule(
    name = "guide_source",
    srcs = [
        "guide_test.awk",
        "//:docs/api.md",
    ],
    outs = ["guide_test.cc"],
    cmd = "awk -f $(SRCS) > $@",
)

cc_test(
    name = "guide_test",
    size = "small",
    srcs = [":guide_source"],
    copts = ["-O0"],
    deps = [
        "//api",
        "//tools/golden:matchers",
        "@deps//:gtest_main",
    ],
)
