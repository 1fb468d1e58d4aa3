load("@deps//:environment.bzl", "PREFIX")
load("//third_party:embed.bzl", "embed_text")

package(default_testonly = True)

embed_text(
    name = "shim_source",
    src = "shim.cuh",
    symbol = "ShimSource",
)

embed_text(
    name = "op_cases_source",
    src = "op_cases.txt",
    symbol = "OpCasesSource",
)

cc_library(
    name = "host_code",
    srcs = [
        "block_runner.cc",
        "host_code.cc",
    ],
    hdrs = [
        "block_runner.h",
        "host_code.h",
    ],
    local_defines = ['HOST_COMPILER=\\"%s/bin/x86_64-conda-linux-gnu-g++\\"' % PREFIX],
    deps = [
        ":shim_source",
        "//graph/io",
        "//kernels/gpu:device",
    ],
)

cc_library(
    name = "test_device",
    srcs = [
        "plain_routines.cc",
        "plain_routines.h",
        "test_device.cc",
    ],
    hdrs = ["test_device.h"],
    deps = [
        ":host_code",
        "//kernels:kernel",
        "//kernels/gpu:device",
        "//kernels/gpu/cuda",
    ],
)

# The whole command with the test device as its GPU, for `./dev differential --binary=`.
cc_binary(
    name = "graphopt_on_test_device",
    srcs = ["test_discovery.cc"],
    deps = [
        ":test_device",
        "//kernels/gpu:discovery",
        "//tools/cli:main",
    ],
)

cc_test(
    name = "gpu_test",
    size = "medium",
    srcs = [
        "fixture.cc",
        "fixture.h",
        "main.cc",
        "op_tests.cc",
        "runtime_test.cc",
        "workload_tests.cc",
    ],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        ":op_cases_source",
        ":test_device",
        "//executor",
        "//executor:test_support",
        "//graph/io",
        "//kernels/gpu",
        "//kernels/gpu/cuda",
        "//tools/verify",
        "@deps//:gtest",
        "@deps//:protobuf",
    ],
)
