// The one kernel of all ops that parse tf.Example and tf.SequenceExample records.

#include "graph/ops/examples.h"

#include <algorithm>

#include "graph/status_macros.h"
#include "kernels/parsing/column.h"
#include "kernels/parsing/kernels.h"
#include "kernels/parsing/records.h"

namespace graphopt::parsing {
namespace {

// Strings that some ops take as an attr, some as one input, and some as a list of scalar inputs.
class StringArgument {
 public:
  StringArgument(const TensorKernelSetup& setup, std::string name)
      : inputs_(SlotsOf(setup.op.inputs, setup.attrs, name)),
        listed_(inputs_.empty() ? setup.attrs.List(name).strings : std::vector<std::string>()),
        name_(std::move(name)) {}

  // Gives nothing for an input of another dtype.
  std::vector<std::string> Read(const TensorCall& call) const {
    std::vector<std::string> strings = listed_;
    for (const Slot& slot : inputs_) {
      if (slot.dtype != DType::kString) continue;
      const std::span<std::string> given = call.input(slot.index).flat<std::string>();
      strings.insert(strings.end(), given.begin(), given.end());
    }
    return strings;
  }

  absl::StatusOr<std::vector<std::string>> Read(const TensorCall& call, size_t count) const {
    std::vector<std::string> strings = Read(call);
    if (strings.size() == count) return strings;
    return Invalid(name_, " must have ", count, " elements, but has ", strings.size());
  }

  // The input, if there is just one and it has this dtype.
  const Tensor* Input(const TensorCall& call, DType dtype) const {
    return inputs_.size() == 1 && inputs_[0].dtype == dtype ? &call.input(inputs_[0].index)
                                                            : nullptr;
  }

 private:
  std::vector<Slot> inputs_;
  std::vector<std::string> listed_;
  std::string name_;
};

// The records of one run.
struct Batch {
  Records records;
  const Tensor& serialized;
  std::span<const std::string> names;
  bool are_sequences;
};

// Makes the results of one group of features.
class GroupParser {
 public:
  GroupParser(const TensorKernelSetup& setup, FeatureGroup group)
      : group_(std::move(group)),
        sparse_keys_(setup, group_.prefix + "sparse_keys"),
        dense_keys_(setup, group_.prefix + "dense_keys"),
        ragged_keys_(setup, group_.prefix + "ragged_keys"),
        optional_lists_(setup, "feature_list_dense_missing_assumed_empty") {}

  absl::Status Run(const Batch& batch, const TensorCall& call) const {
    RETURN_IF_ERROR(
        ForEachKey(call, dense_keys_, group_.dense.size(),
                   [&](size_t i, const auto& key) { return Dense(batch, call, i, key); }));
    RETURN_IF_ERROR(
        ForEachKey(call, sparse_keys_, group_.sparse.size(), [&](size_t i, const auto& key) {
          return WriteSparse(Gather(batch, key), group_.sparse[i], call.outputs);
        }));
    return ForEachKey(call, ragged_keys_, group_.ragged.size(), [&](size_t i, const auto& key) {
      return WriteRagged(Gather(batch, key), group_.ragged[i], call.outputs);
    });
  }

 private:
  absl::Status ForEachKey(const TensorCall& call, const StringArgument& argument, size_t count,
                          absl::FunctionRef<absl::Status(size_t, const std::string&)> write) const {
    ASSIGN_OR_RETURN(const std::vector<std::string> keys, argument.Read(call, count));
    for (size_t i = 0; i < count; ++i) {
      if (const absl::Status status = write(i, keys[i]); !status.ok()) {
        return WithContext(status, absl::StrCat(group_.has_steps ? "feature list" : "feature",
                                                " \"", keys[i], "\""));
      }
    }
    return absl::OkStatus();
  }

  // Sets `lacking` to a record that has no such feature list, if there is one.
  Column Gather(const Batch& batch, const std::string& key,
                std::optional<int64_t>* lacking = nullptr) const {
    Column column{batch.serialized.rank() == 1, group_.has_steps, batch.names};
    const int64_t count = batch.serialized.size();
    column.cells.reserve(count);
    for (int64_t record = 0; record < count; ++record) {
      if (group_.has_steps) {
        const bool found = batch.records.AppendSteps(record, key, column.cells);
        if (!found && lacking != nullptr) *lacking = record;
      } else {
        // In an Example a feature of no kind is missing. In a context it is there, but empty.
        const Feature cell = batch.records.Find(record, key);
        const bool counts = batch.are_sequences || cell.dtype() != DType::kUnknown;
        column.cells.push_back(counts ? cell : Feature());
      }
      column.starts.push_back(std::ssize(column.cells));
    }
    return column;
  }

  absl::Status Dense(const Batch& batch, const TensorCall& call, size_t index,
                     const std::string& key) const {
    const DenseFeature& feature = group_.dense[index];
    if (feature.fallback) {
      return WriteDense(Gather(batch, key), feature, call.input(feature.fallback->index),
                        call.outputs);
    }
    std::optional<int64_t> lacking;
    const Column column = Gather(batch, key, &lacking);
    ASSIGN_OR_RETURN(const bool is_optional, IsOptional(call, index, key));
    if (lacking && !is_optional) {
      return Invalid(column.Describe(*lacking),
                     " lacks it, and feature_list_dense_missing_assumed_empty does not allow that");
    }
    return WriteDenseSteps(column, feature, call.outputs);
  }

  // One op has a flag for each dense feature list, and the others have the keys.
  absl::StatusOr<bool> IsOptional(const TensorCall& call, size_t index,
                                  const std::string& key) const {
    const Tensor* flags = optional_lists_.Input(call, DType::kBool);
    if (flags == nullptr) return std::ranges::count(optional_lists_.Read(call), key) > 0;
    if (flags->size() != std::ssize(group_.dense)) {
      return Invalid("feature_list_dense_missing_assumed_empty must have ", group_.dense.size(),
                     " elements, but is ", *flags);
    }
    return flags->data<bool>()[index];
  }

  FeatureGroup group_;
  StringArgument sparse_keys_, dense_keys_, ragged_keys_, optional_lists_;
};

absl::StatusOr<Batch> ParseBatch(const TensorCall& call, const Tensor* names, bool are_sequences) {
  const Tensor& serialized = call.input(0);
  const bool has_names = names != nullptr && names->size() > 0;
  if (has_names && names->dims() != serialized.dims()) {
    return Invalid("the names are ", *names, ", but the records ", serialized);
  }
  ASSIGN_OR_RETURN(Records records,
                   Records::Parse(serialized.flat<std::string>(), are_sequences, call.pool));
  return Batch{std::move(records), serialized,
               has_names ? names->flat<std::string>() : std::span<std::string>(), are_sequences};
}

absl::StatusOr<TensorKernel> ParseKernel(const TensorKernelSetup& setup) {
  ASSIGN_OR_RETURN(std::vector<FeatureGroup> groups, FeatureGroupsOf(setup.op, setup.attrs));
  const bool are_sequences = groups.back().has_steps;
  std::vector<GroupParser> parsers;
  parsers.reserve(groups.size());
  for (FeatureGroup& group : groups) parsers.emplace_back(setup, std::move(group));
  return [&op = setup.op, are_sequences, parsers = std::move(parsers),
          names = StringArgument(setup, are_sequences ? "debug_name" : "names")](
             const TensorCall& call) -> absl::Status {
    RETURN_IF_ERROR(CheckRankOfRecords(op, call.input(0).rank()));
    ASSIGN_OR_RETURN(const Batch batch,
                     ParseBatch(call, names.Input(call, DType::kString), are_sequences));
    for (const GroupParser& parser : parsers) RETURN_IF_ERROR(parser.Run(batch, call));
    return absl::OkStatus();
  };
}

}  // namespace
}  // namespace graphopt::parsing

namespace graphopt {

void AddExampleKernels(TensorKernelRegistry& registry) {
  for (const char* op :
       {"ParseExample", "ParseExampleV2", "ParseSingleExample", "ParseSequenceExample",
        "ParseSequenceExampleV2", "ParseSingleSequenceExample"}) {
    registry.emplace(op, parsing::ParseKernel);
  }
}

}  // namespace graphopt
