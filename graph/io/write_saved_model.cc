#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>
#include <span>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "graph/io/attr_proto.h"
#include "graph/io/file.h"
#include "graph/io/message_file.h"
#include "graph/io/model_file.h"
#include "graph/status_macros.h"
#include "proto/saved_model.pb.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;
namespace tf = tensorflow;

// All but the graph.
tf::MetaGraphDef MetaGraphOf(const ModelFile& model) {
  tf::MetaGraphDef meta;
  MergeSerialized(model.description, meta);
  auto& collections = *meta.mutable_collection_def();
  if (!model.init_node.empty())
    collections["saved_model_main_op"].mutable_node_list()->add_value(model.init_node);
  for (const auto& [tensor, file] : model.assets) {
    tf::AssetFileDef& asset = *meta.add_asset_file_def();
    asset.mutable_tensor_info()->set_name(tensor);
    asset.set_filename(file);
  }
  if (!model.saver) return meta;
  tf::SaverDef& saver = *meta.mutable_saver_def();
  saver.set_filename_tensor_name(model.saver->prefix_tensor);
  saver.set_save_tensor_name(model.saver->save_tensor);
  saver.set_restore_op_name(model.saver->restore_node);
  saver.set_version(tf::SaverDef::V2);
  for (const Saver::Variable& variable : model.saver->variables) {
    tf::VariableDef proto;
    proto.set_variable_name(variable.node + ":0");
    proto.set_initializer_name(variable.initializer);
    proto.set_snapshot_name(variable.value + ":0");
    proto.set_is_resource(variable.is_resource);
    collections["variables"].mutable_bytes_list()->add_value(Serialized(proto));
  }
  return meta;
}

// Not fs::copy, which makes a read-only folder before it fills it.
absl::Status CopyAssets(const fs::path& source, const fs::path& target, const ModelFile& model,
                        int depth = 0) {
  constexpr int kDeepest = 32;  // Links may form a ring.
  if (!model.Owns(source))
    return Invalid(source.string(), " is a link to nothing, or to outside the model");
  if (depth > kDeepest) return Invalid(source.string(), " is over ", kDeepest, " folders deep");
  std::error_code error;
  if (!fs::is_directory(source, error)) {
    if (fs::copy_file(source, target, error))
      fs::permissions(target, fs::perms::owner_write, fs::perm_options::add, error);
  } else if (fs::create_directory(target, error)) {
    for (fs::directory_iterator entry(source, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      RETURN_IF_ERROR(
          CopyAssets(entry->path(), target / entry->path().filename(), model, depth + 1));
    }
  }
  return error ? absl::ErrnoToStatus(error.value(), "cannot copy " + source.string())
               : absl::OkStatus();
}

absl::Status WriteInto(const fs::path& folder, const ModelFile& model,
                       std::span<const CheckpointItem> state) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) fs::create_directory(folder / "variables", error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot make the folder");
  for (const char* name : {"assets", "assets.extra"}) {
    const fs::path source = fs::path(model.folder) / name;
    if (fs::exists(source, error)) RETURN_IF_ERROR(CopyAssets(source, folder / name, model));
  }
  if (model.saver)
    RETURN_IF_ERROR(WriteCheckpoint(folder / "variables/variables", state, std::identity()));
  tf::SavedModel version;
  version.set_saved_model_schema_version(1);
  const std::string meta = Serialized(MetaGraphOf(model));
  auto start = [&](size_t graph_size) {
    return Serialized(version) +
           FieldStart(tf::SavedModel::kMetaGraphsFieldNumber,
                      meta + FieldStart(tf::MetaGraphDef::kGraphDefFieldNumber, "", graph_size),
                      graph_size);
  };
  return WriteMessageWithGraph(model.graph, start, folder / "saved_model.pb");
}

// What the output replaces is deleted, so it must be nothing of value but an earlier output.
absl::Status CheckTarget(const fs::path& target, const ModelFile& model) {
  std::error_code ignored;
  const fs::path source = fs::weakly_canonical(fs::absolute(model.folder, ignored), ignored);
  const auto [in_source, in_target] = std::ranges::mismatch(source, target);
  if (in_source == source.end() || in_target == target.end())
    return Invalid("that would change the input, ", model.folder);
  if (!fs::exists(target, ignored)) return absl::OkStatus();
  const std::set<fs::path> parts = {"saved_model.pb",    "saved_model.pbtxt", "fingerprint.pb",
                                    "keras_metadata.pb", "variables",         "assets",
                                    "assets.extra"};
  auto is_part = [&](const fs::directory_entry& entry) {
    return parts.contains(entry.path().filename());
  };
  const bool has_model = fs::exists(target / "saved_model.pb", ignored) ||
                         fs::exists(target / "saved_model.pbtxt", ignored);
  if (fs::is_directory(target, ignored) && (has_model || fs::is_empty(target, ignored)) &&
      std::ranges::all_of(fs::directory_iterator(target, ignored), is_part)) {
    return absl::OkStatus();
  }
  return absl::AlreadyExistsError("it exists, and is not just a SavedModel");
}

absl::Status Write(const ModelFile& model, std::span<const CheckpointItem> state,
                   const std::string& folder) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(folder, error), error);
  if (error) return absl::ErrnoToStatus(error.value(), "it has no absolute path");
  if (!target.has_filename()) target = target.parent_path();
  RETURN_IF_ERROR(CheckTarget(target, model));
  const std::string draft = DraftBeside(target);
  const absl::Cleanup remove_draft = [&] { fs::remove_all(draft, error); };
  RETURN_IF_ERROR(WriteInto(draft, model, state));
  const unsigned how = fs::exists(target, error) ? RENAME_EXCHANGE : 0;
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, target.c_str(), how) == 0)
    return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot put it in place");
}

}  // namespace

absl::Status WriteSavedModel(const ModelFile& model, std::span<const CheckpointItem> state,
                             const std::string& folder) {
  return WithContext(Write(model, state, folder), "cannot write " + folder);
}

}  // namespace graphopt
