BASE_SOURCES = [
    "buffer_pool.cc",
    "region.cc",
]

BASE_HEADERS = [
    "buffer_pool.h",
    "cache_counters.h",
    "operands.h",
    "region.h",
]

HEADERS = [
    "direct.h",
    "runnable.h",
    "session.h",
    "trace.h",
]

# What plain plans and compiled programs share.
cc_library(
    name = "base",
    srcs = BASE_SOURCES,
    hdrs = BASE_HEADERS,
    visibility = ["//:from_executor"],
    deps = [
        "//graph",
        "//kernels:kernel",
        "//kernels:remote_buffer",
        "//kernels:sole_owner",
    ],
)

cc_library(
    name = "executor",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = BASE_SOURCES + BASE_HEADERS + HEADERS + [
            "*_test.cc",
            "test_support.h",
        ],
    ),
    hdrs = HEADERS,
    visibility = ["//:from_executor"],
    deps = [
        ":base",
        "//executor/gpu",
        "//executor/jit",
        "//graph:device_name",
        "//kernels",
        "//kernels:file_access",
        "//kernels/gpu",
        "//kernels/state",
        "//optimizer",
    ],
)

cc_library(
    name = "test_support",
    testonly = True,
    hdrs = ["test_support.h"],
    visibility = ["//tests/gpu:__pkg__"],
    deps = [
        ":executor",
        "//graph",
        "//graph/io",
    ],
)

cc_test(
    name = "executor_test",
    size = "small",
    srcs = [
        "compiled_test.cc",
        "partial_run_test.cc",
        "session_test.cc",
    ],
    deps = [
        ":executor",
        ":test_support",
        "//graph/io",
        "@deps//:gtest_main",
    ],
)
