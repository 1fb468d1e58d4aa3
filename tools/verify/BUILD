cc_library(
    name = "verify",
    srcs = [
        "baseline.cc",
        "random_feeds.cc",
        "tolerance.cc",
        "trial.cc",
        "verify.cc",
    ],
    hdrs = [
        "baseline.h",
        "random_feeds.h",
        "tolerance.h",
        "trial.h",
        "verify.h",
    ],
    visibility = ["//:from_server"],
    deps = [
        "//executor",
        "//graph",
        "//graph/ops",
        "//kernels:kernel",
        "//optimizer",
        "//tools/golden",
    ],
)

cc_test(
    name = "verify_test",
    size = "small",
    srcs = ["verify_test.cc"],
    deps = [
        ":verify",
        "//graph",
        "//graph/io",
        "//optimizer",
        "//optimizer:engine",
        "@deps//:gtest_main",
    ],
)
