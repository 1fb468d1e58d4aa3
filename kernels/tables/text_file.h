#ifndef KERNELS_TABLES_TEXT_FILE_H_
#define KERNELS_TABLES_TEXT_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "graph/attr.h"
#include "kernels/tables/table.h"

namespace graphopt {

// One entry for each line of a file, as the attrs of InitializeTableFromTextFile describe it.
// `path` has passed FileAccess.
absl::StatusOr<TableEntries> ReadTableFile(const std::string& path, const AttrMap& attrs,
                                           const TableSpec& table);

}  // namespace graphopt

#endif  // KERNELS_TABLES_TEXT_FILE_H_
