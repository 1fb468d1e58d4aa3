cc_library(
    name = "files",
    srcs = ["kernels.cc"],
    hdrs = ["kernels.h"],
    visibility = ["//kernels:__pkg__"],
    deps = [
        "//graph/io",
        "//graph/io:checkpoint",
        "//kernels:file_access",
        "//kernels:kernel",
    ],
)
