load(":linkage.bzl", "linkage")

# What `./dev package` puts into libgraphopt.a.
linkage(
    name = "public_libraries",
    testonly = True,
    deps = [
        "//api",
        "//tools/golden:matchers",
    ],
)
