cc_library(
    name = "tables",
    srcs = [
        "dense_table.cc",
        "hash_tables.cc",
        "kernels.cc",
        "table.cc",
        "table.h",
        "text_file.cc",
        "text_file.h",
    ],
    hdrs = ["kernels.h"],
    visibility = ["//:from_kernels"],
    deps = [
        "//kernels:file_access",
        "//kernels:kernel",
        "//kernels/containers",
        "//kernels/cpu",
        "//kernels/text:hashes",
        "//kernels/text:numbers",
    ],
)

cc_test(
    name = "tables_test",
    size = "small",
    srcs = ["tables_test.cc"],
    copts = ["-O0"],  # Optimizing the tests takes longer than running them.
    deps = [
        ":tables",
        "//graph/ops",
        "//kernels:file_access",
        "@deps//:gtest_main",
    ],
)
