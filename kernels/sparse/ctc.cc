// Decoders for connectionist temporal classification. A network scores every class at every time,
// and a path through those scores spells labels once its repeats, then its blanks, are dropped.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/sparse/kernels.h"
#include "kernels/sparse/sparse_tensor.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

using Labels = std::vector<int64_t>;

template <typename T>
std::span<const T> ScoresAt(const Tensor& scores, int64_t time, int64_t item) {
  const Dims& dims = scores.dims();
  return scores.flat<T>().subspan(((time * dims[1]) + item) * dims[2], dims[2]);
}

absl::Status CheckLengths(const TensorCall& call) {
  const int64_t times = call.input(0).dims()[0];
  for (const int32_t length : call.input(1).flat<int32_t>()) {
    if (length <= times) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("sequence_length has ", length, ", but inputs has ", times, " times"));
  }
  return absl::OkStatus();
}

// As one of the sparse results, with a row for each item of the batch.
absl::Status WriteLabels(std::span<const Labels> rows, const TensorCall& call, int path) {
  int64_t count = 0;
  Dims shape = {std::ssize(rows), 0};
  for (const Labels& labels : rows) {
    count += std::ssize(labels);
    shape[1] = std::max<int64_t>(shape[1], std::ssize(labels));
  }
  ASSIGN_OR_RETURN(const SparseTensor result, SparseTensor::Allocate(DType::kInt64, count, shape));
  for (int64_t row = 0, entry = 0; row < std::ssize(rows); ++row) {
    for (int64_t column = 0; const int64_t label : rows[row]) {
      result.index(entry)[0] = row;
      result.index(entry)[1] = column++;
      result.values.data<int64_t>()[entry++] = label;
    }
  }
  result.WriteTo(call, path, static_cast<int>(call.outputs.size() / 3));
  return absl::OkStatus();
}

template <typename T>
absl::Status DecodeGreedily(const AttrMap& attrs, const TensorCall& call) {
  const Dims& dims = call.input(0).dims();
  const int64_t blank = (attrs.Int("blank_index") + dims[2]) % dims[2];
  const bool merges = attrs.Bool("merge_repeated");
  ASSIGN_OR_RETURN(call.outputs[3], Tensor::Allocate(kDTypeOf<T>, {dims[1], 1}));
  std::vector<Labels> rows(dims[1]);
  for (int64_t item = 0; item < dims[1]; ++item) {
    T cost = 0;
    for (int64_t time = 0, last = -1; time < call.input(1).data<int32_t>()[item]; ++time) {
      const std::span<const T> scores = ScoresAt<T>(call.input(0), time, item);
      const int64_t best = std::ranges::max_element(scores) - scores.begin();
      cost -= scores[best];
      if (best != blank && (!merges || best != last)) rows[item].push_back(best);
      last = best;
    }
    call.outputs[3].data<T>()[item] = cost;
  }
  return WriteLabels(rows, call, 0);
}

// Follows the likeliest prefixes of one sequence. The last class is the blank, and probabilities
// are logarithms.
template <typename T>
class BeamSearch {
 public:
  explicit BeamSearch(int64_t width) : width_(width) {
    prefixes_.push_back({.now = {.blank = 0, .total = 0}, .in_beam = true});
  }

  absl::Status Step(std::span<const T> scores) {
    Normalize(scores);
    const std::vector<int> old = Ranked();
    for (const int id : old) prefixes_[id].before = prefixes_[id].now;
    for (const int id : old) Stay(prefixes_[id]);
    std::ranges::make_heap(beam_, Likelier());
    for (const int id : old) {
      if (!WouldAdmit(prefixes_[id].before.total)) continue;
      for (int64_t label = 0; label + 1 < std::ssize(scores); ++label) Extend(id, label);
      if (prefixes_.size() > kMaxPrefixes) {
        return absl::ResourceExhaustedError("the search has over 2^24 prefixes: lower beam_width");
      }
    }
    return absl::OkStatus();
  }

  // The prefixes of the beam, the likeliest first.
  std::vector<int> Ranked() const {
    std::vector<int> ids = beam_;
    std::ranges::sort(ids, Likelier());
    return ids;
  }

  T ProbabilityOf(int id) const { return prefixes_[id].now.total; }

  Labels LabelsOf(int id, bool merges) const {
    Labels labels;
    for (; id != 0; id = prefixes_[id].parent) labels.push_back(prefixes_[id].label);
    if (merges) labels.erase(std::ranges::unique(labels).begin(), labels.end());
    std::ranges::reverse(labels);
    return labels;
  }

 private:
  static constexpr T kNever = -std::numeric_limits<T>::infinity();
  static constexpr size_t kMaxPrefixes = size_t{1} << 24;

  // Of the paths that spell a prefix, by how they end.
  struct Probability {
    T blank = kNever, label = kNever, total = kNever;
  };
  struct Prefix {
    int parent = -1;
    int64_t label = -1;
    Probability before, now;
    bool in_beam = false;
  };

  static T Sum(T a, T b) {
    if (a < b) std::swap(a, b);
    return b == kNever ? a : a + std::log1p(std::exp(b - a));
  }

  // A label that repeats needs a blank before it.
  static T ChanceToAppend(const Prefix& prefix, int64_t label) {
    return label == prefix.label ? prefix.before.blank : prefix.before.total;
  }

  auto Likelier() const {
    return [this](int a, int b) {
      return std::pair(ProbabilityOf(a), b) > std::pair(ProbabilityOf(b), a);
    };
  }

  // No NaN comes out, as it would leave the beam without an order.
  void Normalize(std::span<const T> scores) {
    const T most = std::ranges::max(scores);
    T sum = 0;
    for (const T score : scores) sum += std::exp(score - most);
    const T offset = most + std::log(sum);
    classes_.clear();
    for (const T score : scores) classes_.push_back(std::fmax(score - offset, kNever));
  }

  bool WouldAdmit(T total) const {
    return total > (std::ssize(beam_) < width_ ? kNever : ProbabilityOf(beam_.front()));
  }

  void Stay(Prefix& prefix) {
    Probability& now = prefix.now;
    if (prefix.parent >= 0) {
      const Prefix& parent = prefixes_[prefix.parent];
      if (parent.in_beam) now.label = Sum(now.label, ChanceToAppend(parent, prefix.label));
      now.label += classes_[prefix.label];
    }
    now.blank = prefix.before.total + classes_.back();
    now.total = Sum(now.blank, now.label);
  }

  void Extend(int parent, int64_t label) {
    const auto known = children_.find({parent, label});
    const bool is_new = known == children_.end();
    const int id = is_new ? static_cast<int>(prefixes_.size()) : known->second;
    if (!is_new && prefixes_[id].in_beam) return;
    const T total = classes_[label] + ChanceToAppend(prefixes_[parent], label);
    if (!WouldAdmit(total)) {
      // As in TensorFlow, one that was pushed out in this step now gets no children either.
      if (!is_new) prefixes_[id].before = {};
      return;
    }
    if (is_new) {
      children_[{parent, label}] = id;
      prefixes_.push_back({.parent = parent, .label = label});
    }
    prefixes_[id].now = {.label = total, .total = total};
    Admit(id);
  }

  void Admit(int id) {
    if (std::ssize(beam_) == width_) {
      std::ranges::pop_heap(beam_, Likelier());
      prefixes_[beam_.back()].in_beam = false;
      beam_.pop_back();
    }
    prefixes_[id].in_beam = true;
    beam_.push_back(id);
    std::ranges::push_heap(beam_, Likelier());
  }

  int64_t width_;
  std::vector<Prefix> prefixes_;  // A tree, whose root is the empty prefix.
  absl::flat_hash_map<std::pair<int, int64_t>, int> children_;
  std::vector<int> beam_ = {0};  // A heap with the least likely on top.
  std::vector<T> classes_;       // Their probabilities at this time.
};

template <typename T>
absl::Status SearchBeams(const AttrMap& attrs, const TensorCall& call) {
  const int64_t batch = call.input(0).dims()[1];
  const int paths = static_cast<int>(call.outputs.size() / 3);
  ASSIGN_OR_RETURN(call.outputs.back(), Tensor::Allocate(kDTypeOf<T>, {batch, paths}));
  std::vector<std::vector<Labels>> rows(paths);
  for (int64_t item = 0; item < batch; ++item) {
    BeamSearch<T> search(attrs.Int("beam_width"));
    for (int64_t time = 0; time < call.input(1).data<int32_t>()[item]; ++time) {
      RETURN_IF_ERROR(search.Step(ScoresAt<T>(call.input(0), time, item)));
    }
    const std::vector<int> ranked = search.Ranked();
    if (std::ssize(ranked) < paths) {
      return Invalid("top_paths is ", paths, ", but sequence ", item, " has ", ranked.size());
    }
    for (int path = 0; path < paths; ++path) {
      rows[path].push_back(search.LabelsOf(ranked[path], attrs.Bool("merge_repeated")));
      call.outputs.back().data<T>()[(item * paths) + path] = search.ProbabilityOf(ranked[path]);
    }
  }
  for (int path = 0; path < paths; ++path) RETURN_IF_ERROR(WriteLabels(rows[path], call, path));
  return absl::OkStatus();
}

template <auto for_floats, auto for_doubles>
absl::Status Decode(const AttrMap& attrs, const TensorCall& call) {
  const DType dtype = call.input(0).dtype();
  if (dtype != DType::kFloat && dtype != DType::kDouble) return NoKernelFor(dtype);
  RETURN_IF_ERROR(CheckLengths(call));
  return (dtype == DType::kFloat ? for_floats : for_doubles)(attrs, call);
}

}  // namespace

void AddCtcKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"CTCBeamSearchDecoder", Guarded<Decode<SearchBeams<float>, SearchBeams<double>>>},
      {"CTCGreedyDecoder", Guarded<Decode<DecodeGreedily<float>, DecodeGreedily<double>>>},
  });
}

}  // namespace graphopt
