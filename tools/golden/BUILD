cc_library(
    name = "golden",
    srcs = [
        "check.cc",
        "compare.cc",
        "diff.cc",
        "golden_file.cc",
        "labels.cc",
        "revision.cc",
        "traced_run.cc",
    ],
    hdrs = [
        "check.h",
        "compare.h",
        "diff.h",
        "golden_file.h",
        "labels.h",
        "revision.h",
        "traced_run.h",
    ],
    visibility = ["//:from_server"],
    deps = [
        "//executor",
        "//graph",
        "//graph/io",
    ],
)

cc_library(
    name = "matchers",
    testonly = True,
    srcs = ["matchers.cc"],
    hdrs = ["matchers.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":golden",
        "//api",
        "//graph/io",
        "//graph/ops",
        "@deps//:gtest",
    ],
)

cc_test(
    name = "golden_test",
    size = "small",
    srcs = [
        "check_test.cc",
        "matchers_test.cc",
    ],
    deps = [
        ":golden",
        ":matchers",
        "//graph/io",
        "@deps//:gtest_main",
    ],
)
