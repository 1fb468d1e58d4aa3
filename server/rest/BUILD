package(default_visibility = ["//:from_server"])

cc_library(
    name = "http_server",
    srcs = ["http_server.cc"],
    hdrs = ["http_server.h"],
    copts = ["-O1"],
    local_defines = [
        "CPPHTTPLIB_LISTEN_BACKLOG=1024",
        "CPPHTTPLIB_OPENSSL_SUPPORT",
        "CPPHTTPLIB_ZLIB_SUPPORT",
    ],
    deps = [
        ":http",
        "//server:calls",
        "//server:tls",
        "@deps//:httplib",
    ],
)

cc_library(
    name = "http",
    srcs = ["http.cc"],
    hdrs = ["http.h"],
    deps = [
        "@deps//:absl",
        "@deps//:rapidjson",
    ],
)

cc_library(
    name = "routes",
    srcs = [
        "json_requests.cc",
        "json_responses.cc",
        "routes.cc",
    ],
    hdrs = [
        "json_requests.h",
        "json_responses.h",
        "routes.h",
    ],
    deps = [
        ":http",
        "//proto:example",
        "//server/serving",
        "@deps//:rapidjson",
        "@deps//:re2",
    ],
)

cc_test(
    name = "json_test",
    size = "small",
    srcs = ["json_test.cc"],
    copts = ["-O0"],
    deps = [
        ":routes",
        "@deps//:gtest_main",
    ],
)
