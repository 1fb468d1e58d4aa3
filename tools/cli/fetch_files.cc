#include "tools/cli/fetch_files.h"

#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "graph/io/npy.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

// A file that is written beside its place, and moved there once all are written.
struct Draft {
  fs::path file;
  fs::path place;
};

absl::Status WriteDraft(const Tensor& tensor, const std::string& path, std::vector<Draft>& drafts) {
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  const fs::path place = fs::weakly_canonical(path, error);
  // Nothing can be moved onto a pipe or a device, and WriteNpy explains a folder or a bad path.
  if (error || (fs::exists(old) && !fs::is_regular_file(old))) return WriteNpy(tensor, path);

  const fs::path file =
      place.parent_path() / absl::StrCat(".graphopt-", getpid(), "-", drafts.size(), ".npy");
  drafts.push_back({file, place});
  if (const absl::Status status = WriteNpy(tensor, file); !status.ok()) {
    return {status.code(), absl::StrReplaceAll(status.message(), {{file.native(), path}})};
  }
  if (fs::exists(old)) fs::permissions(file, old.permissions(), error);
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteFetchFiles(std::span<const Tensor> tensors, std::span<const std::string> paths) {
  std::vector<Draft> drafts;
  std::error_code error;
  const absl::Cleanup remove_leftovers = [&] {
    for (const Draft& draft : drafts) fs::remove(draft.file, error);
  };
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!paths[i].empty()) RETURN_IF_ERROR(WriteDraft(tensors[i], paths[i], drafts));
  }
  for (const Draft& draft : drafts) {
    fs::rename(draft.file, draft.place, error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot write " + draft.place.native());
  }
  return absl::OkStatus();
}

}  // namespace graphopt
