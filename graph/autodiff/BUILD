cc_library(
    name = "autodiff",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # It only builds graphs, and compiles in half the time so.
    copts = ["-O1"],
    visibility = ["//visibility:public"],
    deps = [
        "//graph:ir",
        "//graph/ops",
    ],
)
