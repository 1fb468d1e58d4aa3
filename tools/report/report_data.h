#ifndef TOOLS_REPORT_REPORT_DATA_H_
#define TOOLS_REPORT_REPORT_DATA_H_

#include "absl/status/statusor.h"
#include "tools/json/json.h"
#include "tools/report/report.h"

namespace graphopt {

// All that the page shows, in the form that page/model.js reads.
absl::StatusOr<Json> ReportData(const Graph& before, const Graph& after,
                                const OptimizerReport& report, const ReportOptions& options);

}  // namespace graphopt

#endif  // TOOLS_REPORT_REPORT_DATA_H_
