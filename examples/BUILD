filegroup(
    name = "examples",
    srcs = [
        "demo.sh",
        "image.npy",
        "model.pb",
    ] + glob(["*.golden"]),
    visibility = ["//tests:__subpackages__"],
)
