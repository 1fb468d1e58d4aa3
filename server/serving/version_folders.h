// A model's versions on disk.

#ifndef SERVER_SERVING_VERSION_FOLDERS_H_
#define SERVER_SERVING_VERSION_FOLDERS_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace graphopt {

// The folders in `base_path` whose names are numbers, the highest first.
using VersionFolders = std::map<int64_t, std::string, std::greater<>>;
absl::StatusOr<VersionFolders> ListVersions(const std::string& base_path);

// Changes when a file under the folder comes, goes or is written.
size_t FingerprintOf(const std::string& folder);

}  // namespace graphopt

#endif  // SERVER_SERVING_VERSION_FOLDERS_H_
