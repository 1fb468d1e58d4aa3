exports_files([
    "LICENSE",
    "docs/api.md",
    "docs/optimizer.md",
])

# Each folder may use only those before it: proto, graph, kernels, optimizer, executor, api,
# server, tools, tests.
package_group(
    name = "from_kernels",
    includes = [":from_optimizer"],
    packages = [
        "//kernels/...",
    ],
)

package_group(
    name = "from_optimizer",
    includes = [":from_executor"],
    packages = ["//optimizer/..."],
)

package_group(
    name = "from_executor",
    includes = [":from_server"],
    packages = [
        "//api/...",
        "//executor/...",
    ],
)

package_group(
    name = "from_server",
    packages = [
        "//examples/...",
        "//server/...",
        "//tests/...",
        "//tools/...",
    ],
)
