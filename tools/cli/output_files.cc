#include "tools/cli/output_files.h"

#include <unistd.h>

#include <filesystem>
#include <map>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "graph/io/file.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

// Links, pipes, devices and what may not be written are written without a draft.
bool CanBeReplaced(const std::string& path) {
  std::error_code error;
  const fs::file_type type = fs::symlink_status(path, error).type();
  return type == fs::file_type::not_found ||
         (type == fs::file_type::regular && access(path.c_str(), W_OK) == 0);
}

absl::Status WriteDraft(const OutputFile& file, const std::string& draft) {
  if (const absl::Status status = file.write(draft); !status.ok()) {
    return {status.code(), absl::StrReplaceAll(status.message(), {{draft, file.path}})};
  }
  std::error_code error;
  const fs::file_status old = fs::status(file.path, error);
  if (!error) fs::permissions(draft, old.permissions(), error);
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteOutputFiles(std::span<const OutputFile> files) {
  std::map<size_t, std::string> drafts;  // Each lies beside its path until all are written.
  std::error_code error;
  const absl::Cleanup remove_leftovers = [&] {
    for (const auto& [i, draft] : drafts) fs::remove_all(draft, error);
  };
  for (size_t i = 0; i < files.size(); ++i) {
    if (!CanBeReplaced(files[i].path)) continue;
    // The extension may choose the format.
    drafts[i] = DraftBeside(files[i].path) + fs::path(files[i].path).extension().string();
    RETURN_IF_ERROR(WriteDraft(files[i], drafts[i]));
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (!drafts.contains(i)) RETURN_IF_ERROR(files[i].write(files[i].path));
  }
  for (const auto& [i, draft] : drafts) {
    fs::rename(draft, files[i].path, error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot write " + files[i].path);
  }
  return absl::OkStatus();
}

}  // namespace graphopt
