#include "tools/verify/random_feeds.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The same for all, as most open sizes are one batch size.
constexpr int64_t kOpenSize = 3;
constexpr size_t kMostBytes = size_t{1} << 30;

absl::StatusOr<std::vector<const Node*>> NeededPlaceholders(const Graph& graph,
                                                            const Trial& trial) {
  std::vector<bool> seen(graph.id_limit());
  std::vector<const Node*> pending;
  auto need = [&](const Node* node) {
    if (!seen[node->id()]) pending.push_back(node);
    seen[node->id()] = true;
  };
  auto read = [&](Value value) {
    if (!trial.feeds.contains(value.name())) need(value.node);
  };
  for (const std::string& name : trial.fetches) {
    ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(name));
    read(value);
  }
  for (const std::string& name : trial.targets) {
    ASSIGN_OR_RETURN(const Node* const node, graph.NodeNamed(name));
    need(node);
  }
  std::vector<const Node*> placeholders;
  while (!pending.empty()) {
    const Node* const node = pending.back();
    pending.pop_back();
    for (const Value input : node->inputs()) read(input);
    for (const Node* control : node->control_inputs()) need(control);
    const bool is_placeholder = node->Is("Placeholder") || node->Is("PlaceholderV2");
    if (is_placeholder && !trial.feeds.contains(node->name())) placeholders.push_back(node);
  }
  return placeholders;
}

// The engine's bits are the same everywhere, unlike the results of the standard distributions.
class Drawer {
 public:
  Drawer(Draw draw, uint64_t seed)
      : positive_(draw == Draw::kPositive), random_((2 * seed) + (positive_ ? 1 : 0)) {}

  void Fill(const Tensor& tensor) {
    if (tensor.dtype() == DType::kString) {
      for (std::string& text : tensor.flat<std::string>()) text = absl::StrCat(Integer());
    } else if (tensor.dtype() == DType::kComplex64) {
      FillWith(tensor.data<float>(), 2 * tensor.size());
    } else if (tensor.dtype() == DType::kComplex128) {
      FillWith(tensor.data<double>(), 2 * tensor.size());
    } else {
      VisitReal(tensor.dtype(), [&]<typename T>() { FillWith(tensor.data<T>(), tensor.size()); });
    }
  }

 private:
  template <typename T>
  void FillWith(T* elements, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (std::is_same_v<T, bool>) {
        elements[i] = count == 1 ? positive_ : Bit() == 1;
      } else if constexpr (std::is_integral_v<T>) {
        elements[i] = static_cast<T>(Integer());
      } else {
        elements[i] = static_cast<T>(Float());
      }
    }
  }

  int Bit() { return static_cast<int>(random_() & 1); }
  int Integer() { return Bit() + (positive_ ? 1 : 0); }
  float Float() {
    const float unit = static_cast<float>((random_() >> 40) + 1) * 0x1p-24F;
    return positive_ ? unit : (2 * unit) - 1;
  }

  bool positive_;
  std::mt19937_64 random_;
};

absl::StatusOr<Tensor> AllocateFor(const ValueType& type, size_t& bytes_left) {
  if (!IsReal(type.dtype) && !IsComplex(type.dtype) && type.dtype != DType::kString) {
    return Invalid("it is of dtype ", type.dtype);
  }
  Dims sizes = type.shape.Sizes();
  std::ranges::replace(sizes, int64_t{-1}, kOpenSize);
  ASSIGN_OR_RETURN(const size_t bytes, CheckedByteSize(type.dtype, sizes));
  if (bytes > bytes_left) {
    return absl::ResourceExhaustedError(
        absl::StrCat("it is ", type, ", and random feeds may take 1 GiB in all"));
  }
  bytes_left -= bytes;
  return Tensor::Allocate(type.dtype, std::move(sizes));
}

}  // namespace

absl::Status AddUnfedInputs(const Graph& graph, const Trial& trial, InputTypes& inputs) {
  ASSIGN_OR_RETURN(const std::vector<const Node*> placeholders, NeededPlaceholders(graph, trial));
  for (const Node* node : placeholders) {
    const ValueType declared = {.dtype = node->type().dtype,
                                .shape = node->attrs().Get<Shape>("shape")};
    ValueType& type = inputs.try_emplace(node->name(), declared).first->second;
    std::optional<Shape> both = Unify(type.shape, declared.shape);
    if (!both || type.dtype != declared.dtype) {
      return node->Blame(Invalid("no feed is both ", type, " and ", declared));
    }
    type.shape = *std::move(both);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::map<std::string, Tensor>> RandomFeeds(const InputTypes& inputs, Draw draw,
                                                          uint64_t seed) {
  Drawer drawer(draw, seed);
  size_t bytes_left = kMostBytes;
  std::map<std::string, Tensor> feeds;
  for (const auto& [name, type] : inputs) {
    const absl::StatusOr<Tensor> feed = AllocateFor(type, bytes_left);
    RETURN_IF_ERROR(
        WithContext(feed.status(), absl::StrCat("no random feed can be made for \"", name, "\"")));
    drawer.Fill(*feed);
    feeds[name] = *feed;
  }
  return feeds;
}

}  // namespace graphopt
