#include "kernels/file_access.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

bool IsUnder(const fs::path& root, const fs::path& path) {
  return std::ranges::mismatch(root, path).in1 == root.end();
}

// What is left unresolved does not exist. It must not be a dangling link, nor climb back through
// `..` to a part that is a link.
bool HasLink(fs::path path) {
  std::error_code ignored;
  for (; path.has_relative_path(); path = path.parent_path()) {
    if (fs::is_symlink(path, ignored)) return true;
  }
  return false;
}

}  // namespace

absl::Status FileAccess::AddRoot(const std::string& path) {
  std::error_code error;
  const fs::path root = fs::canonical(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), path);
  roots_.push_back(root);
  return absl::OkStatus();
}

absl::StatusOr<std::string> FileAccess::Resolve(const std::string& path) const {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  const bool is_plain = !error && !absl::StrContains(path, '\0') && !HasLink(resolved);
  if (is_plain &&
      std::ranges::any_of(roots_, [&](const std::string& root) { return IsUnder(root, resolved); }))
    return resolved.string();
  return absl::PermissionDeniedError(absl::StrCat("\"", path, "\" is not under a --file-root"));
}

}  // namespace graphopt
