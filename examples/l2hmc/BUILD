cc_library(
    name = "library",
    srcs = [
        "mixing.cc",
        "sampler.cc",
        "trainer.cc",
    ],
    hdrs = [
        "mixing.h",
        "sampler.h",
        "trainer.h",
    ],
    deps = ["//api"],
)

cc_binary(
    name = "l2hmc",
    srcs = ["main.cc"],
    deps = [":library"],
)

cc_test(
    name = "l2hmc_test",
    size = "medium",
    srcs = ["l2hmc_test.cc"],
    deps = [
        ":library",
        "@deps//:gtest_main",
    ],
)
