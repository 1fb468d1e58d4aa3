#include "server/serving/version_folders.h"

#include <algorithm>
#include <filesystem>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "graph/status_macros.h"

namespace graphopt {

namespace fs = std::filesystem;

absl::StatusOr<VersionFolders> ListVersions(const std::string& base_path) {
  if (absl::StrContains(base_path, "://")) {
    return absl::UnimplementedError(base_path + " is no local folder; mount or copy it");
  }
  VersionFolders folders;
  std::error_code error;
  for (fs::directory_iterator entry(base_path, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    int64_t number = 0;
    std::error_code gone;
    if (std::ranges::all_of(name, absl::ascii_isdigit) && absl::SimpleAtoi(name, &number) &&
        entry->is_directory(gone)) {
      folders[number] = std::max(folders[number], entry->path().string());  // Of "7" and "007".
    }
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot list " + base_path);
  if (folders.empty() && fs::exists(fs::path(base_path) / "saved_model.pb", error)) {
    return Invalid(base_path,
                   " is a SavedModel, but a base path holds one for each version, as in ",
                   base_path, "/1/saved_model.pb");
  }
  return folders;
}

size_t FingerprintOf(const std::string& folder) {
  size_t sum = absl::HashOf(folder);  // A sum, as the order of a listing may change.
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    std::error_code gone;
    sum += absl::HashOf(entry->path().native(), entry->file_size(gone),
                        entry->last_write_time(gone).time_since_epoch().count());
  }
  return sum;
}

}  // namespace graphopt
