package(default_visibility = ["//:from_kernels"])

cc_library(
    name = "kernel",
    srcs = [
        "constant_pool.cc",
        "kernel.cc",
        "machine.cc",
        "resources.cc",
        "text_quota.cc",
        "thread_pool.cc",
    ],
    hdrs = [
        "constant_pool.h",
        "kernel.h",
        "machine.h",
        "resources.h",
        "tensor_factories.h",
        "tensor_kernel.h",
        "text_quota.h",
        "thread_pool.h",
        "unsupported.h",
    ],
    deps = ["//graph:op"],
)

cc_library(
    name = "file_access",
    srcs = ["file_access.cc"],
    hdrs = ["file_access.h"],
    deps = ["@deps//:absl"],
)

cc_library(
    name = "sole_owner",
    hdrs = ["sole_owner.h"],
)

cc_library(
    name = "remote_buffer",
    srcs = ["remote_buffer.cc"],
    hdrs = ["remote_buffer.h"],
    deps = ["//graph:tensor"],
)

cc_library(
    name = "instruction_set",
    srcs = ["instruction_set.cc"],
    hdrs = ["instruction_set.h"],
)

cc_library(
    name = "kernels",
    srcs = [
        "prepare.cc",
        "registry.cc",
    ],
    hdrs = [
        "prepare.h",
        "registry.h",
    ],
    # Only the registry sees these, so a change to their headers recompiles nothing beyond it.
    implementation_deps = [
        "//kernels/codecs",
        "//kernels/files",
        "//kernels/parsing",
        "//kernels/sparse",
        "//kernels/tables",
        "//kernels/text",
    ],
    deps = [
        ":kernel",
        "//graph",
        "//kernels/algebra",
        "//kernels/containers",
        "//kernels/cpu",
        "//kernels/elementwise",
        "//kernels/layers",
        "//kernels/media",
        "//kernels/state",
    ],
)

cc_test(
    name = "runtime_test",
    size = "small",
    srcs = ["runtime_test.cc"],
    deps = [
        ":kernel",
        "@deps//:gtest_main",
    ],
)
