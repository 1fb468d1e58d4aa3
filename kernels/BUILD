package(default_visibility = ["//:from_kernels"])

cc_library(
    name = "kernel",
    srcs = [
        "constant_pool.cc",
        "kernel.cc",
        "thread_pool.cc",
    ],
    hdrs = [
        "constant_pool.h",
        "kernel.h",
        "thread_pool.h",
    ],
    deps = ["//graph:op"],
)

cc_library(
    name = "kernels",
    srcs = ["prepare.cc"],
    hdrs = ["prepare.h"],
    deps = [
        ":kernel",
        "//graph",
        "//kernels/cpu",
        "//kernels/elementwise",
        "//kernels/layers",
    ],
)
