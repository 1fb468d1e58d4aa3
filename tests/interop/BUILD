cc_binary(
    name = "export_step",
    testonly = True,
    srcs = ["export_step.cc"],
    copts = ["-O0"],
    deps = ["//api"],
)
