# `./dev fuzz` builds this with sanitizers and runs it.
cc_binary(
    name = "fuzz",
    testonly = True,
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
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
