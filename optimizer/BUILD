package(default_visibility = ["//:from_optimizer"])

cc_library(
    name = "engine",
    srcs = glob(
        ["engine/*.cc"],
        exclude = ["engine/*_test.cc"],
    ),
    hdrs = glob(["engine/*.h"]) + ["optimizer.h"],
    visibility = ["//tools/verify:__pkg__"],  # Its test plants a rule.
    deps = [
        "//graph",
        "//graph:device_name",
        "//kernels",
    ],
)

# One folder per pass. Other packages see only optimizer.h.
cc_library(
    name = "optimizer",
    srcs = [
        "optimizer.cc",
        "passes.h",
    ] + glob(
        [
            "*/*.cc",
            "*/*.h",
        ],
        exclude = [
            "*/*_test.cc",
            "engine/*",
        ],
    ),
    hdrs = ["optimizer.h"],
    deps = [
        ":engine",
        "//graph",
        "//graph:device_name",
        "//graph/ops",
        "//kernels",
    ],
)

cc_test(
    name = "optimizer_test",
    size = "small",
    srcs = glob(["**/*_test.cc"]) + [
        "testing.cc",
        "testing.h",
    ],
    deps = [
        ":engine",
        ":optimizer",
        "//graph",
        "//graph/io",
        "@deps//:gtest_main",
    ],
)
