load("//third_party:embed.bzl", "embed_text")

package(default_visibility = ["//:from_kernels"])

cc_library(
    name = "device",
    hdrs = [
        "device.h",
        "routines.h",
    ],
    deps = ["//graph:tensor"],
)

# A binary also links what defines it.
cc_library(
    name = "discovery",
    hdrs = ["discovery.h"],
    deps = [":device"],
)

cc_library(
    name = "gpu",
    srcs = [
        "gpu.cc",
        "memory_pool.cc",
    ],
    hdrs = [
        "gpu.h",
        "memory_pool.h",
    ],
    deps = [
        ":device",
        "//kernels:remote_buffer",
    ],
)

embed_text(
    name = "prelude_source",
    src = "prelude.cuh",
    symbol = "GpuPreludeSource",
)

embed_text(
    name = "random_source",
    src = "random.cuh",
    symbol = "GpuRandomSource",
)
