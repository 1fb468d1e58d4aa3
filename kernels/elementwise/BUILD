package(default_visibility = ["//:from_kernels"])

cc_library(
    name = "elementwise",
    srcs = [
        "block_program.cc",
        "block_program.h",
        "casts.cc",
        "casts.h",
        "definitions.cc",
        "kernels.cc",
        "lanes.cc",
        "lanes.h",
        "loops.cc",
        "scalar_program.cc",
        "tiling.cc",
        "tiling.h",
        "transcendentals.cc",
        "transcendentals.h",
    ],
    hdrs = [
        "definitions.h",
        "kernels.h",
        "loops.h",
        "op_names.h",
        "scalar_program.h",
    ],
    # These let the loops be vectorized and unrolled. None of them changes a result.
    copts = [
        "-fopenmp-simd",
        "-fno-trapping-math",
        "-fpeel-loops",
    ],
    deps = ["//kernels:kernel"],
)

cc_test(
    name = "elementwise_test",
    size = "small",
    srcs = [
        "definitions_test.cc",
        "kernels_test.cc",
        "test_helpers.h",
        "transcendentals_test.cc",
    ],
    deps = [
        ":elementwise",
        "//kernels",
        "@deps//:gtest_main",
    ],
)
