#include "kernels/files/kernels.h"

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "graph/io/checkpoint.h"
#include "graph/io/file.h"
#include "graph/status_macros.h"
#include "kernels/file_access.h"

namespace graphopt {
namespace {

absl::StatusOr<std::string> TextOf(const Tensor& tensor, std::string_view name) {
  if (tensor.size() != 1) return Invalid(name, " must be one string, but is ", tensor);
  return *tensor.data<std::string>();
}

// The names and slices that inputs 1 and 2 give for `count` tensors.
absl::StatusOr<std::vector<CheckpointItem>> ItemsOf(const TensorCall& call, size_t count) {
  for (const int input : {1, 2}) {
    if (call.input(input).dims() == Dims{static_cast<int64_t>(count)}) continue;
    return Invalid("there must be a name and a slice for each of ", count, " tensors, not ",
                   call.input(input));
  }
  std::vector<CheckpointItem> items(count);
  for (size_t i = 0; i < count; ++i) {
    items[i].name = call.input(1).data<std::string>()[i];
    if (const std::string& slice = call.input(2).data<std::string>()[i]; !slice.empty()) {
      ASSIGN_OR_RETURN(items[i].part, TensorPart::Parse(slice));
    }
  }
  return items;
}

absl::Status Save(const AttrMap& /*attrs*/, const PathGuard& guard, const TensorCall& call) {
  const auto values = call.inputs.subspan(3);
  ASSIGN_OR_RETURN(const std::string prefix, TextOf(call.input(0), "prefix"));
  ASSIGN_OR_RETURN(std::vector<CheckpointItem> items, ItemsOf(call, values.size()));
  for (size_t i = 0; i < items.size(); ++i) items[i].value = *values[i];
  return WriteCheckpoint(prefix, items, guard);
}

absl::Status Restore(const AttrMap& attrs, const PathGuard& guard, const TensorCall& call) {
  ASSIGN_OR_RETURN(const std::string prefix, TextOf(call.input(0), "prefix"));
  ASSIGN_OR_RETURN(const std::vector<CheckpointItem> items, ItemsOf(call, call.outputs.size()));
  ASSIGN_OR_RETURN(const CheckpointReader reader, CheckpointReader::Open(prefix, guard));
  for (size_t i = 0; i < items.size(); ++i) {
    ASSIGN_OR_RETURN(call.outputs[i], reader.Read(items[i].name, items[i].part));
    if (const DType wanted = attrs.List("dtypes").types[i]; call.outputs[i].dtype() != wanted) {
      return Invalid(prefix, ": tensor \"", items[i].name, "\" is ", call.outputs[i], ", not of ",
                     wanted);
    }
  }
  return absl::OkStatus();
}

absl::Status Merge(const AttrMap& attrs, const PathGuard& guard, const TensorCall& call) {
  if (call.input(0).rank() != 1)
    return Invalid("checkpoint_prefixes must be a vector, but is ", call.input(0));
  ASSIGN_OR_RETURN(const std::string merged, TextOf(call.input(1), "destination_prefix"));
  std::vector<std::string> prefixes;
  std::set<std::filesystem::path> folders;
  for (const std::string& prefix : call.input(0).flat<std::string>()) {
    ASSIGN_OR_RETURN(const std::filesystem::path index, guard(prefix + ".index"));
    if (attrs.Bool("allow_missing_files") && access(index.c_str(), F_OK) != 0) continue;
    prefixes.push_back(prefix);
    folders.insert(index.parent_path());
  }
  if (prefixes.empty()) return Invalid("there is no checkpoint to merge");
  RETURN_IF_ERROR(MergeCheckpoints(prefixes, merged, guard));
  for (const std::filesystem::path& folder : folders) {
    // Only an empty one goes, and never a root.
    if (attrs.Bool("delete_old_dirs") && guard(folder.parent_path()).ok()) rmdir(folder.c_str());
  }
  return absl::OkStatus();
}

absl::Status ReadWholeFile(const AttrMap& /*attrs*/, const PathGuard& guard,
                           const TensorCall& call) {
  ASSIGN_OR_RETURN(const std::string name, TextOf(call.input(0), "filename"));
  ASSIGN_OR_RETURN(const std::string path, guard(name));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, {}));
  ASSIGN_OR_RETURN(*call.outputs[0].data<std::string>(), ReadFile(path));
  return absl::OkStatus();
}

// ShardedFilespec has no shard, and gives a pattern for all.
absl::Status NameShard(const AttrMap& /*attrs*/, const PathGuard& /*guard*/,
                       const TensorCall& call) {
  for (const Tensor* input : call.inputs) {
    if (input->rank() != 0) return Invalid("its inputs must be scalars, but one is ", *input);
  }
  const std::string shard =
      call.inputs.size() > 2 ? absl::StrFormat("%05d", *call.input(1).data<int32_t>()) : "?????";
  call.outputs[0] =
      Tensor::Scalar(absl::StrFormat("%s-%s-of-%05d", *call.input(0).data<std::string>(), shard,
                                     *call.inputs.back()->data<int32_t>()));
  return absl::OkStatus();
}

template <auto kRun>
absl::StatusOr<TensorKernel> WithFileAccess(const TensorKernelSetup& setup) {
  return std::bind_front(kRun, std::cref(setup.attrs),
                         PathGuard(std::bind_front(&FileAccess::Resolve, &setup.files)));
}

}  // namespace

void AddFileKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"SaveV2", WithFileAccess<Save>},
      {"RestoreV2", WithFileAccess<Restore>},
      {"MergeV2Checkpoints", WithFileAccess<Merge>},
      {"ReadFile", WithFileAccess<ReadWholeFile>},
      {"ShardedFilename", WithFileAccess<NameShard>},
      {"ShardedFilespec", WithFileAccess<NameShard>},
  });
}

}  // namespace graphopt
