#include "tools/cli/fetch_files.h"

#include <unistd.h>

#include <filesystem>
#include <map>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "graph/io/npy.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

// Links, pipes, devices and what may not be written are left to WriteNpy.
bool CanBeReplaced(const std::string& path) {
  std::error_code error;
  const fs::file_type type = fs::symlink_status(path, error).type();
  return type == fs::file_type::not_found ||
         (type == fs::file_type::regular && access(path.c_str(), W_OK) == 0);
}

absl::Status WriteDraft(const Tensor& tensor, const std::string& draft, const std::string& path) {
  if (const absl::Status status = WriteNpy(tensor, draft); !status.ok()) {
    return {status.code(), absl::StrReplaceAll(status.message(), {{draft, path}})};
  }
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  if (!error) fs::permissions(draft, old.permissions(), error);
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteFetchFiles(std::span<const Tensor> tensors, std::span<const std::string> paths) {
  std::map<size_t, std::string> drafts;  // Each lies beside its path until all are written.
  std::error_code error;
  const absl::Cleanup remove_leftovers = [&] {
    for (const auto& [i, draft] : drafts) fs::remove(draft, error);
  };
  for (size_t i = 0; i < paths.size(); ++i) {
    if (paths[i].empty() || !CanBeReplaced(paths[i])) continue;
    drafts[i] =
        fs::path(paths[i]).replace_filename(absl::StrCat(".graphopt-fetch-", getpid(), "-", i));
    RETURN_IF_ERROR(WriteDraft(tensors[i], drafts[i], paths[i]));
  }
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!paths[i].empty() && !drafts.contains(i)) RETURN_IF_ERROR(WriteNpy(tensors[i], paths[i]));
  }
  for (const auto& [i, draft] : drafts) {
    fs::rename(draft, paths[i], error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot write " + paths[i]);
  }
  return absl::OkStatus();
}

}  // namespace graphopt
