#ifndef KERNELS_FILE_ACCESS_H_
#define KERNELS_FILE_ACCESS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace graphopt {

// The files that a session's ops may read and write: those under some roots, and by default none.
class FileAccess {
 public:
  // A folder or a single file, which must exist.
  absl::Status AddRoot(const std::string& path);

  // `path` with all links resolved, which is what an op then opens. The file need not exist.
  // PERMISSION_DENIED unless it is under a root.
  absl::StatusOr<std::string> Resolve(const std::string& path) const;

 private:
  std::vector<std::string> roots_;
};

}  // namespace graphopt

#endif  // KERNELS_FILE_ACCESS_H_
