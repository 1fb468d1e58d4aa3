load("@cuda//:found.bzl", "HAS_CUDA")

WITH_CUDA = [
    "blas.cc",
    "compiler.cc",
    "device.cc",
    "dnn.cc",
    "driver.cc",
    "driver.h",
    "libraries.h",
    "shared_library.h",
]

# All calls to NVIDIA's driver and libraries. It links none of them.
cc_library(
    name = "cuda",
    srcs = WITH_CUDA if HAS_CUDA else ["absent.cc"],
    hdrs = [
        "compiler.h",
        "device.h",
    ],
    linkopts = ["-ldl"],
    visibility = ["//:from_kernels"],
    deps = [
        "//kernels/gpu:device",
        "@cuda//:headers",
        "@deps//:glog",
    ],
)

cc_library(
    name = "discovery",
    srcs = ["discovery.cc"],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":cuda",
        "//kernels/gpu:discovery",
    ],
)
