load("//third_party:embed.bzl", "embed_text")

# The page's sources, with the function that returns each.
PAGE_SOURCES = {
    "details.js": "ReportDetailsScript",
    "dom.js": "ReportDomScript",
    "drawing.js": "ReportDrawingScript",
    "graph_tab.js": "ReportGraphTabScript",
    "layout.js": "ReportLayoutScript",
    "main.js": "ReportMainScript",
    "model.js": "ReportModelScript",
    "page.css": "ReportStyle",
    "page.html": "ReportMarkup",
    "scenes.js": "ReportScenesScript",
    "table_tabs.js": "ReportTableTabsScript",
}

[
    embed_text(
        name = source.replace(".", "_"),
        src = "page/" + source,
        symbol = symbol,
    )
    for source, symbol in PAGE_SOURCES.items()
]

cc_library(
    name = "report",
    srcs = [
        "attr_text.cc",
        "attr_text.h",
        "graph_data.cc",
        "graph_data.h",
        "report.cc",
        "report_data.cc",
        "report_data.h",
        "string_table.h",
    ],
    hdrs = ["report.h"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//graph",
        "//graph/io",
        "//graph/ops",
        "//optimizer",
        "//tools/cost",
        "//tools/json",
    ] + [":" + source.replace(".", "_") for source in PAGE_SOURCES],
)

cc_test(
    name = "report_test",
    size = "small",
    srcs = ["report_test.cc"],
    copts = ["-O0"],
    deps = [
        ":report",
        "//graph",
        "//graph/io",
        "//optimizer",
        "@deps//:gtest_main",
        "@deps//:protobuf",
    ],
)
