cc_library(
    name = "containers",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "items.h",
            "kernels.h",
            "tensor_list.h",
            "variant.h",
        ],
    ),
    hdrs = [
        "items.h",
        "kernels.h",
        "tensor_list.h",
        "variant.h",
    ],
    visibility = ["//:from_kernels"],
    deps = [
        "//graph/ops",
        "//kernels:kernel",
        "//kernels:remote_buffer",
        "//kernels:sole_owner",
        "//kernels/cpu",
    ],
)

cc_test(
    name = "tensor_list_test",
    size = "small",
    srcs = ["tensor_list_test.cc"],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        ":containers",
        "@deps//:gtest_main",
    ],
)
