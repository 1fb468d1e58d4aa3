cc_library(
    name = "state",
    srcs = [
        "access.cc",
        "philox.cc",
        "random.cc",
        "sampling.cc",
        "sampling.h",
        "slice_assign.cc",
        "slices.cc",
        "slices.h",
        "stateless_random.cc",
        "training.cc",
        "updates.cc",
        "variable.cc",
    ],
    hdrs = [
        "kernels.h",
        "philox.h",
        "random_stream.h",
        "update_rules.h",
        "variable.h",
    ],
    # These let the loops be vectorized. None of them changes a result.
    copts = [
        "-fvect-cost-model=dynamic",
        "-fno-trapping-math",
        "-funswitch-loops",
    ],
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//kernels:kernel",
        "//kernels:remote_buffer",
        "//kernels:sole_owner",
        "//kernels/cpu",
        "//kernels/cpu:loops",
    ],
)

cc_test(
    name = "state_test",
    size = "small",
    srcs = ["state_test.cc"],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        ":state",
        "//graph/ops",
        "//kernels:file_access",
        "@deps//:gtest_main",
    ],
)
