workspace(name = "graphopt")

load("//third_party:cuda.bzl", "cuda_toolkit")
load("//third_party:deps.bzl", "conda_deps")

conda_deps(name = "deps")

cuda_toolkit(name = "cuda")

register_toolchains("@deps//:toolchain")

# Bazel's built-in files load these three. Stand-ins keep the build from downloading them.
local_repository(
    name = "rules_cc",
    path = "third_party/rules_cc",
)

local_repository(
    name = "rules_python",
    path = "third_party/rules_python",
)

local_repository(
    name = "bazel_skylib",
    path = "third_party/bazel_skylib",
)
