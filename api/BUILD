cc_library(
    name = "api",
    srcs = glob(
        [
            "*.cc",
            "internal/*",
        ],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["test_support.h"],
    ),
    visibility = ["//visibility:public"],
    deps = [
        "//executor",
        "//graph",
        "//graph/autodiff",
        "//graph/io",
        "//graph/ops",
        "//kernels",
        "//kernels/state",
        "//optimizer",
    ],
)

cc_test(
    name = "api_test",
    size = "small",
    srcs = glob(["*_test.cc"]) + ["test_support.h"],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        ":api",
        "@deps//:gtest_main",
    ],
)
