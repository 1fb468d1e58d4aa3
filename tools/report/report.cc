#include "tools/report/report.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "graph/io/file.h"
#include "graph/status_macros.h"
#include "tools/report/details_js.h"
#include "tools/report/dom_js.h"
#include "tools/report/drawing_js.h"
#include "tools/report/graph_tab_js.h"
#include "tools/report/layout_js.h"
#include "tools/report/main_js.h"
#include "tools/report/model_js.h"
#include "tools/report/page_css.h"
#include "tools/report/page_html.h"
#include "tools/report/report_data.h"
#include "tools/report/scenes_js.h"
#include "tools/report/table_tabs_js.h"

namespace graphopt {
namespace {

std::string Script() {
  return absl::StrCat(ReportDomScript(), ReportModelScript(), ReportScenesScript(),
                      ReportLayoutScript(), ReportDrawingScript(), ReportDetailsScript(),
                      ReportGraphTabScript(), ReportTableTabsScript(), ReportMainScript());
}

// Only "<" can end a script element or begin a comment in it, and JSON has it only in strings.
std::string EscapedForScriptElement(const Json& data) {
  return absl::StrReplaceAll(data.text(), {{"<", "\\u003c"}});
}

}  // namespace

absl::Status WriteReport(const std::string& path, const Graph& before, const Graph& after,
                         const OptimizerReport& report, const ReportOptions& options) {
  ASSIGN_OR_RETURN(const Json data, ReportData(before, after, report, options));
  // In one sweep, so that a name that looks like a marker stays as it is.
  return WriteFile(path,
                   absl::StrReplaceAll(ReportMarkup(), {{"/*STYLE*/", ReportStyle()},
                                                        {"/*DATA*/", EscapedForScriptElement(data)},
                                                        {"/*SCRIPT*/", Script()}}));
}

}  // namespace graphopt
