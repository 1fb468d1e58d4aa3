# `./dev fuzz` builds this with sanitizers and runs it.
cc_binary(
    name = "fuzz",
    testonly = True,
    srcs = [
        "formats.cc",
        "graphs.cc",
        "main.cc",
        "mutator.cc",
        "targets.h",
    ],
    link_extra_lib = "@bazel_tools//tools/cpp:empty_lib",  # Without :no_coverage.
    linkopts = ["-Wl,--wrap=__sanitizer_cov_trace_pc"],
    deps = [
        "//executor",
        "//graph",
        "//graph/io",
        "//graph/io:checkpoint",
        "//optimizer",
        "//server/rest:routes",
        "//tools/golden",
        "@deps//:glog",
        "@deps//:libfuzzer",
    ],
)

# `./dev` links this into every other program of a build with sanitizers.
cc_library(
    name = "no_coverage",
    srcs = ["no_coverage.cc"],
    visibility = ["//visibility:public"],
    alwayslink = True,
)
