#include "graph/io/other_formats.h"

#include <filesystem>

#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCheckpoint =
    "part of a checkpoint, which has weights but no graph; give the .meta file or the SavedModel "
    "that it belongs to";
constexpr std::string_view kKeras =
    "as Keras models are; load it in Keras, and write a SavedModel with model.export()";

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

}  // namespace

absl::Status RefuseOtherFormats(std::string_view start) {
  using namespace std::string_view_literals;
  struct Format {
    size_t offset;
    std::string_view mark;
    std::string_view description;
    std::string_view advice;
  };
  constexpr Format kFormats[] = {
      {0, "\xFF\xFE", "UTF-16 text; save it as UTF-8"},
      {0, "\xFE\xFF", "UTF-16 text; save it as UTF-8"},
      {0, "\x1F\x8B", "compressed with gzip; unpack it first"},
      {0, "PK\x03\x04", "a zip archive, ", kKeras},
      {0, "\x89HDF", "an HDF5 file, ", kKeras},
      {0, "\x93NUMPY", "a .npy file, which holds a tensor; give it to --feed"},
      {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with `git lfs pull`"},
      {1, "\0\0\0TFL3"sv, "a TFLite model; give the SavedModel that it was converted from"},
      {0, "\0\0\x06\x08"sv, kCheckpoint},  // The header in its index.
      {0, "model_checkpoint_path:", kCheckpoint},
  };
  for (const auto& [offset, mark, description, advice] : kFormats) {
    if (start.size() > offset && start.substr(offset).starts_with(mark)) {
      return Invalid("it is ", description, advice);
    }
  }
  // Both begin with the version of their format, which for a SavedModel is 1.
  if (start.size() > 1 && start[0] == '\x08' && start[1] > 1 && start[1] < ' ') {
    return Invalid("it looks like an ONNX model; convert it to a SavedModel first");
  }
  return absl::OkStatus();
}

absl::Status RefuseOtherLayouts(const std::string& path) {
  const fs::path place = path;
  const bool is_shard = place.extension().string().starts_with(".data-") && Exists(place);
  if (is_shard || (!Exists(place) && Exists(path + ".index"))) {
    return Invalid(path, ": it is ", kCheckpoint);
  }
  if (Exists(place / "checkpoint")) return Invalid(path, ": it holds ", kCheckpoint);
  if (Exists(place / "model.weights.h5")) {
    return Invalid(path, ": it is a folder of weights and JSON, ", kKeras);
  }
  std::error_code error;
  for (fs::directory_iterator entry(place, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!Exists(entry->path() / "saved_model.pb")) continue;
    return Invalid(path, ": it is no SavedModel, but holds one; give ", entry->path().string());
  }
  return absl::OkStatus();
}

}  // namespace graphopt
