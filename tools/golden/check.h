#ifndef TOOLS_GOLDEN_CHECK_H_
#define TOOLS_GOLDEN_CHECK_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace graphopt {

enum class Verdict : uint8_t {
  kPassed,
  kUpdated,
  kOutdated,  // It fails, and an update would mend it.
  kBroken,    // It fails, and no update can.
};

struct GoldenResult {
  Verdict verdict;
  std::string report;  // Whole lines that say what differs.
};

GoldenResult CheckGoldenFile(const std::string& path);
// Changes the file, and the .npy files of its values, only if it is outdated.
GoldenResult UpdateGoldenFile(const std::string& path);

// The files among `paths`, and the *.golden under its folders in sorted order. A path that yields
// none is an error.
absl::StatusOr<std::vector<std::string>> FindGoldenFiles(std::span<const std::string> paths);

}  // namespace graphopt

#endif  // TOOLS_GOLDEN_CHECK_H_
