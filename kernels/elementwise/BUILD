package(default_visibility = ["//:from_kernels"])

cc_library(
    name = "elementwise",
    srcs = [
        "block_program.cc",
        "block_program.h",
        "calls.h",
        "casts.cc",
        "casts.h",
        "complex_loops.cc",
        "definitions.cc",
        "element_loops.cc",
        "element_loops.h",
        "integrals.cc",
        "interpreter.cc",
        "interpreter.h",
        "kernels.cc",
        "lanes.cc",
        "lanes.h",
        "loops.cc",
        "scalar_program.cc",
        "special_functions.cc",
        "special_functions.h",
        "string_loops.cc",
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
    deps = [
        "//kernels:instruction_set",
        "//kernels:kernel",
        "@deps//:eigen",
    ],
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
