#include "tools/cli/model_flags.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "tools/cli/session_flags.h"

namespace graphopt {
namespace {

using Keys = std::map<std::string, std::string>;

template <typename Map>
std::string Listed(const Map& by_key) {
  return by_key.empty() ? "none"
                        : absl::StrJoin(by_key, ", ", [](std::string* text, const auto& entry) {
                            *text += entry.first;
                          });
}

// Empty if the model has none, or several and no default.
absl::StatusOr<std::string> ChooseSignature(const Arguments& arguments, const ModelFile& model) {
  std::string key = arguments.Last(kSignatureFlag, "serving_default");
  if (model.signatures.contains(key)) return key;
  if (!arguments.Has(kSignatureFlag))
    return model.signatures.size() == 1 ? model.signatures.begin()->first : "";
  return absl::NotFoundError(absl::StrCat("there is no signature \"", key, "\"; the model has ",
                                          Listed(model.signatures)));
}

absl::Status TurnToTensors(std::vector<std::string>& names, const Keys& keys, std::string_view role,
                           const ModelFile& model) {
  for (std::string& name : names) {
    const auto found = keys.find(name);
    if (found != keys.end()) {
      name = found->second;
    } else if (!model.signatures.empty() &&
               std::ranges::count(model.graph.nodes, TensorName::Parse(name).node,
                                  &NodeSpec::name) == 0) {
      return absl::NotFoundError(
          absl::StrCat("\"", name, "\" is no tensor and no ", role, " of the signature, which has ",
                       Listed(keys), "; --signature chooses among ", Listed(model.signatures)));
    }
  }
  return absl::OkStatus();
}

void Append(const std::vector<std::string>& more, std::vector<std::string>& names) {
  for (const std::string& name : more) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
}

absl::Status ChooseEndpoints(const Arguments& arguments, const ModelFile& file, Keep keep,
                             LoadedModel& model) {
  ASSIGN_OR_RETURN(const std::string key, ChooseSignature(arguments, file));
  if (!key.empty()) model.signature = file.signatures.at(key);
  auto& [feeds, fetches, targets] = model.endpoints;
  RETURN_IF_ERROR(TurnToTensors(feeds, model.signature.inputs, "input", file));
  RETURN_IF_ERROR(TurnToTensors(fetches, model.signature.outputs, "output", file));
  RETURN_IF_ERROR(TurnToTensors(targets, model.signature.outputs, "output", file));
  if (keep != Keep::kAllSignatures && !(fetches.empty() && targets.empty()))
    return absl::OkStatus();
  std::vector<std::string> kept;
  for (const std::string& other : std::views::keys(file.signatures)) {
    if (keep == Keep::kAllSignatures || key.empty() || other == key) kept.push_back(other);
  }
  const Endpoints more = EndpointsOf(file, kept);
  Append(more.feeds, feeds);
  Append(more.fetches, fetches);
  Append(more.targets, targets);
  return absl::OkStatus();
}

absl::Status Load(const Arguments& arguments, ModelFile file, Keep keep, LoadedModel& model) {
  RETURN_IF_ERROR(ChooseEndpoints(arguments, file, keep, model));
  RETURN_IF_ERROR(AddFilesOf(file, model.files));
  const bool has_results = !model.endpoints.fetches.empty() || !model.endpoints.targets.empty();
  if (file.kind != ModelFile::Kind::kGraph && has_results) {
    ASSIGN_OR_RETURN(model.frozen, Freeze(std::move(file), model.endpoints));
  } else {
    model.frozen.file = std::move(file);
  }
  ASSIGN_OR_RETURN(model.graph, Link(std::exchange(model.frozen.file.graph, {})));
  return absl::OkStatus();
}

}  // namespace

std::vector<Flag> WithModelFlags(std::vector<Flag> flags) {
  flags.insert(flags.end(), {kSignatureFlag, kTagsFlag, kCheckpointFlag, kFileRootFlag});
  return flags;
}

absl::StatusOr<FileAccess> FileRootsFrom(const Arguments& arguments) {
  FileAccess files;
  for (const std::string& root : arguments.All(kFileRootFlag))
    RETURN_IF_ERROR(WithContext(files.AddRoot(root), "--file-root"));
  return files;
}

absl::StatusOr<ModelFile> ReadModel(const Arguments& arguments, const std::string& path) {
  ASSIGN_OR_RETURN(ModelFile file, ReadModelFile(path, NamesIn(arguments, kTagsFlag)));
  if (!arguments.Has(kCheckpointFlag)) return file;
  if (!file.saver) return Invalid(path, " has no saver, so it can take no --checkpoint");
  const std::string prefix = arguments.Last(kCheckpointFlag);
  file.checkpoint = absl::StripSuffix(prefix, ".index");
  return file;
}

std::string LoadedModel::Input(const std::string& name) const {
  const auto found = signature.inputs.find(name);
  return found == signature.inputs.end() ? name : TensorName::Parse(found->second).ToString();
}

absl::StatusOr<LoadedModel> LoadModel(const Arguments& arguments, const std::string& path,
                                      Endpoints asked, Keep keep) {
  LoadedModel model = {.graph = Graph(), .endpoints = std::move(asked)};
  ASSIGN_OR_RETURN(model.files, FileRootsFrom(arguments));
  ASSIGN_OR_RETURN(ModelFile file, ReadModel(arguments, path));
  RETURN_IF_ERROR(WithContext(Load(arguments, std::move(file), keep, model), path));
  return model;
}

}  // namespace graphopt
