#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/io/attr_proto.h"
#include "graph/io/file.h"
#include "graph/io/graph_file.h"
#include "graph/io/graph_proto.h"
#include "graph/io/message_file.h"
#include "graph/io/model_file.h"
#include "graph/io/other_formats.h"
#include "graph/status_macros.h"
#include "proto/saved_model.pb.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;
namespace tf = tensorflow;

constexpr char kInitSignature[] = "__saved_model_init_op";

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

void AddTensors(const std::string& key, const tf::TensorInfo& info,
                std::map<std::string, std::string>& tensors) {
  if (info.has_name()) tensors[key] = info.name();
  if (info.has_coo_sparse()) {
    tensors[key + "/values"] = info.coo_sparse().values_tensor_name();
    tensors[key + "/indices"] = info.coo_sparse().indices_tensor_name();
    tensors[key + "/dense_shape"] = info.coo_sparse().dense_shape_tensor_name();
  }
  int number = 0;
  for (const tf::TensorInfo& part : info.composite_tensor().components())
    AddTensors(absl::StrCat(key, "/", number++), part, tensors);
}

absl::StatusOr<Signature> SignatureOf(tf::SignatureDef proto) {
  Signature signature;
  for (const auto& [key, info] : proto.inputs()) AddTensors(key, info, signature.inputs);
  for (const auto& [key, info] : proto.outputs()) AddTensors(key, info, signature.outputs);
  RepeatBudget budget;
  for (auto& [key, value] : *proto.mutable_defaults()) {
    ASSIGN_OR_RETURN(signature.defaults[key], TakeTensor(value, budget));
  }
  return signature;
}

const tf::CollectionDef& Collection(const tf::MetaGraphDef& meta, std::string_view name) {
  const auto found = meta.collection_def().find(name);
  return found == meta.collection_def().end() ? tf::CollectionDef::default_instance()
                                              : found->second;
}

std::string InitNodeOf(const tf::MetaGraphDef& meta) {
  if (const auto found = meta.signature_def().find(kInitSignature);
      found != meta.signature_def().end()) {
    if (found->second.outputs().contains(kInitSignature))
      return found->second.outputs().at(kInitSignature).name();
  }
  for (const char* name : {"saved_model_main_op", "legacy_init_op"}) {
    if (const auto& nodes = Collection(meta, name).node_list().value(); !nodes.empty())
      return nodes[0];
  }
  return "";
}

absl::Status ReadAssets(const tf::MetaGraphDef& meta, ModelFile& model) {
  std::vector<tf::AssetFileDef> assets(meta.asset_file_def().begin(), meta.asset_file_def().end());
  for (const google::protobuf::Any& any :
       Collection(meta, "saved_model_assets").any_list().value()) {
    if (meta.asset_file_def().empty() && !any.UnpackTo(&assets.emplace_back()))
      return Invalid("its list of assets is damaged");
  }
  for (const tf::AssetFileDef& asset : assets) {
    const fs::path file = asset.filename();
    if (file.is_absolute() || std::ranges::count(file, "..") > 0)
      return Invalid("asset \"", asset.filename(), "\" is outside the model");
    model.assets[asset.tensor_info().name()] = asset.filename();
  }
  return absl::OkStatus();
}

absl::StatusOr<ModelFile> TakeMetaGraph(tf::MetaGraphDef& meta, ModelFile::Kind kind) {
  ModelFile model = {.kind = kind, .init_node = InitNodeOf(meta)};
  ASSIGN_OR_RETURN(model.graph, TakeGraph(*meta.mutable_graph_def()));
  for (const auto& [key, signature] : meta.signature_def()) {
    if (key == kInitSignature) continue;
    ASSIGN_OR_RETURN(model.signatures[key], SignatureOf(signature));
  }
  if (const tf::SaverDef& saver = meta.saver_def(); !saver.restore_op_name().empty()) {
    model.saver = {saver.filename_tensor_name(), saver.save_tensor_name(), saver.restore_op_name()};
  }
  if (kind == ModelFile::Kind::kSavedModel) RETURN_IF_ERROR(ReadAssets(meta, model));
  tf::MetaGraphDef description;
  *description.mutable_meta_info_def() = meta.meta_info_def();
  description.mutable_meta_info_def()->DiscardUnknownFields();
  *description.mutable_signature_def() = meta.signature_def();
  // A collection will name the init op. Without an object graph, Python would take this for a
  // signature.
  description.mutable_signature_def()->erase(kInitSignature);
  model.description = Serialized(description);
  return model;
}

absl::StatusOr<tf::MetaGraphDef*> ChooseMetaGraph(tf::SavedModel& saved,
                                                  std::set<std::string> tags) {
  if (tags.empty() && saved.meta_graphs_size() == 1) return saved.mutable_meta_graphs(0);
  if (saved.meta_graphs().empty()) return Invalid("it has no meta graph");
  if (tags.empty()) tags = {"serve"};
  std::vector<std::string> choices;
  for (tf::MetaGraphDef& meta : *saved.mutable_meta_graphs()) {
    const std::set<std::string> own(meta.meta_info_def().tags().begin(),
                                    meta.meta_info_def().tags().end());
    if (own == tags) return &meta;
    choices.push_back(absl::StrJoin(own, ","));
  }
  return absl::NotFoundError(absl::StrCat("no meta graph has the tags \"", absl::StrJoin(tags, ","),
                                          "\", only \"", absl::StrJoin(choices, "\" and \""),
                                          "\""));
}

absl::StatusOr<ModelFile> ReadSavedModel(const fs::path& file, const std::set<std::string>& tags) {
  tf::SavedModel saved;
  RETURN_IF_ERROR(ReadMessageFile(file, saved));
  const absl::StatusOr<tf::MetaGraphDef*> meta = ChooseMetaGraph(saved, tags);
  absl::StatusOr<ModelFile> model =
      meta.ok() ? TakeMetaGraph(**meta, ModelFile::Kind::kSavedModel) : meta.status();
  RETURN_IF_ERROR(WithContext(model.status(), file.string()));
  model->folder = file.has_parent_path() ? file.parent_path() : ".";
  if (IsFile(model->folder + "/variables/variables.index"))
    model->checkpoint = model->folder + "/variables/variables";
  return model;
}

absl::StatusOr<ModelFile> ReadMetaGraph(const std::string& path) {
  tf::MetaGraphDef meta;
  RETURN_IF_ERROR(ReadMessageFile(path, meta));
  absl::StatusOr<ModelFile> model = meta.graph_def().node().empty()
                                        ? Invalid("it has no graph")
                                        : TakeMetaGraph(meta, ModelFile::Kind::kMetaGraph);
  RETURN_IF_ERROR(WithContext(model.status(), path));
  if (const std::string prefix = fs::path(path).replace_extension(); IsFile(prefix + ".index"))
    model->checkpoint = prefix;
  return model;
}

}  // namespace

bool ModelFile::Owns(const std::string& path) const {
  std::error_code ignored;
  const fs::path file = fs::canonical(path, ignored);
  const std::array homes = {fs::canonical(folder, ignored),
                            fs::canonical(folder + "/saved_model.pb", ignored).parent_path()};
  return std::ranges::any_of(homes, [&](const fs::path& home) {
    return !home.empty() && std::ranges::mismatch(home, file).in1 == home.end();
  });
}

absl::StatusOr<ModelFile> ReadModelFile(const std::string& path,
                                        const std::set<std::string>& tags) {
  constexpr std::array kSavedModelFiles = {"saved_model.pb", "saved_model.pbtxt"};
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    for (const char* name : kSavedModelFiles) {
      if (IsFile(fs::path(path) / name)) return ReadSavedModel(fs::path(path) / name, tags);
    }
    RETURN_IF_ERROR(RefuseOtherLayouts(path));
    return Invalid("cannot read ", path, ": it is a folder without a saved_model.pb");
  }
  if (absl::EndsWithIgnoreCase(path, ".meta")) {
    if (absl::StatusOr<ModelFile> meta = ReadMetaGraph(path); meta.ok()) return meta;
  }
  absl::StatusOr<GraphSpec> graph = ReadGraphFile(path);
  if (graph.ok()) return ModelFile{.graph = *std::move(graph)};
  RETURN_IF_ERROR(RefuseOtherLayouts(path));
  if (!IsFile(path)) return graph.status();
  if (std::ranges::count(kSavedModelFiles, fs::path(path).filename().string()) > 0)
    return ReadSavedModel(path, tags);
  absl::StatusOr<ModelFile> meta = ReadMetaGraph(path);
  return meta.ok() || absl::EndsWithIgnoreCase(path, ".meta") ? std::move(meta) : graph.status();
}

}  // namespace graphopt
