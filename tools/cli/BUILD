cc_library(
    name = "command",
    srcs = ["command.cc"],
    hdrs = ["command.h"],
    deps = ["//graph:tensor"],
)

cc_library(
    name = "main",
    srcs = [
        "bench.cc",
        "fetch_files.cc",
        "fetch_files.h",
        "job.cc",
        "job.h",
        "main.cc",
        "ops.cc",
        "optimize.cc",
        "run.cc",
        "serve.cc",
        "session_flags.cc",
        "session_flags.h",
        "subcommands.h",
        "test.cc",
    ],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":command",
        "//executor",
        "//graph",
        "//graph/io",
        "//graph/ops",
        "//optimizer",
        "//server",
        "//tools/golden",
        "@deps//:glog",
    ],
)
