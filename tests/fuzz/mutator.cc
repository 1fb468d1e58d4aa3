// Changes of bytes seldom leave a graph that runs. These change what an op is asked to do.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph_spec.h"
#include "graph/io/graph_file.h"
#include "graph/io/graph_proto.h"
#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(*-identifier-naming): libFuzzer's.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace graphopt {
namespace {

// The same elements, repeated or cut to fill `dims`. If there can be no such tensor, `tensor`.
Tensor Resized(const Tensor& tensor, Dims dims) {
  const absl::StatusOr<Tensor> result = Tensor::Allocate(tensor.dtype(), std::move(dims));
  if (!result.ok()) return tensor;
  const size_t width = SizeOf(tensor.dtype());
  for (int64_t i = 0; i < result->size(); ++i) {
    const int64_t source = tensor.size() > 0 ? i % tensor.size() : -1;
    char* element = result->data<char>() + (i * width);
    if (tensor.dtype() == DType::kString) {
      if (source >= 0) result->data<std::string>()[i] = tensor.data<std::string>()[source];
    } else if (source >= 0) {
      std::memcpy(element, tensor.data<char>() + (source * width), width);
    } else {
      std::memset(element, 0, width);
    }
  }
  return *result;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void Change(std::vector<NodeSpec>& nodes) {
    NodeSpec& node = Pick(nodes);
    if (OneIn(20) && !node.inputs.empty()) {
      Pick(node.inputs) = Pick(nodes).name;
    } else if (const auto* value = node.attrs.Find<Tensor>("value"); value == nullptr) {
      ChangeAttr(node.attrs);
    } else if (OneIn(4) && value->rank() > 0) {
      ReplaceSize(nodes, Pick(value->dims()), Size());
    } else {
      node.attrs.Set("value", Changed(*value));
    }
  }

  bool OneIn(uint64_t count) { return Below(count) == 0; }

 private:
  uint64_t Below(uint64_t count) { return random_() % count; }

  template <typename Items>
  auto Pick(Items& items) -> decltype(items[0]) {
    return items[Below(std::size(items))];
  }

  // Mostly small, else next to a power of two at which some type overflows.
  int64_t Integer() {
    if (!OneIn(4)) return static_cast<int64_t>(Below(12)) - 3;
    static constexpr std::array kBits = {4, 6, 7, 8, 15, 16, 30, 31, 31, 32, 40, 61, 62, 63, 63};
    const uint64_t number = (uint64_t{1} << Pick(kBits)) + Below(3) - 1;
    return static_cast<int64_t>(OneIn(3) ? -number : number);
  }

  int64_t Size() { return OneIn(4) ? Integer() : static_cast<int64_t>(Below(OneIn(4) ? 70 : 5)); }

  float Real() {
    using Limits = std::numeric_limits<float>;
    static constexpr std::array kEdges = {
        Limits::quiet_NaN(), Limits::infinity(), Limits::max(), Limits::min(), 1e-9F, 0.5F};
    if (OneIn(2)) return static_cast<float>(Integer());
    return OneIn(2) ? Pick(kEdges) : -Pick(kEdges);
  }

  std::string Changed(std::string text) {
    static constexpr std::array kWords = {"",        "SAME",      "VALID",  "EXPLICIT",
                                          "NHWC",    "NCHW",      "NDHWC",  "NCDHW",
                                          "REFLECT", "SYMMETRIC", "BiasAdd"};
    if (text.size() < 10 && OneIn(2)) return Pick(kWords);
    const size_t size = std::max<size_t>(text.size(), 1);
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
    return text;
  }

  // Changes, drops or adds an item.
  template <typename Items, typename Draw>
  Items Changed(Items items, const Draw& draw) {
    if (items.empty() || OneIn(8)) {
      items.insert(items.begin() + Below(items.size() + 1), draw());
    } else if (OneIn(8)) {
      items.erase(items.begin() + Below(items.size()));
    } else {
      Pick(items) = draw();
    }
    return items;
  }

  Tensor Changed(const Tensor& tensor) {
    if (tensor.size() == 0 || OneIn(3)) {
      return Resized(tensor, Changed(tensor.dims(), [&] { return Size(); }));
    }
    Tensor copy = Resized(tensor, tensor.dims());
    const size_t index = Below(copy.size());
    const size_t width = SizeOf(copy.dtype());
    char* element = copy.data<char>() + (index * width);
    if (copy.dtype() == DType::kString) {
      copy.data<std::string>()[index] = Changed(copy.data<std::string>()[index]);
    } else if (IsFloating(copy.dtype())) {
      std::memcpy(element, Tensor::ScalarOf(copy.dtype(), Real()).raw(), width);
    } else {
      const int64_t number = copy.dtype() == DType::kBool ? int64_t{OneIn(2)} : Integer();
      std::memcpy(element, &number, std::min(width, sizeof(number)));
    }
    return copy;
  }

  AttrList Changed(AttrList list) {
    if (!list.strings.empty()) {
      list.strings = Changed(list.strings, [&] { return Changed(Pick(list.strings)); });
    } else if (!list.floats.empty()) {
      list.floats = Changed(list.floats, [&] { return Real(); });
    } else if (!list.types.empty()) {
      list.types = Changed(list.types, [&] { return Type(); });
    } else if (!list.shapes.empty()) {
      list.shapes = Changed(list.shapes, [&] { return Changed(Pick(list.shapes)); });
    } else {
      list.ints = Changed(list.ints, [&] { return Integer(); });
    }
    return list;
  }

  Shape Changed(const Shape& shape) {
    return OneIn(8) ? Shape() : Shape::Of(Changed(shape.Sizes(), [&] { return Size(); }));
  }

  DType Type() { return static_cast<DType>(Below(24)); }

  void ChangeAttr(AttrMap& attrs) {
    if (attrs.entries().empty()) return;
    const auto [name, value] = Pick(attrs.entries());
    if (value.As<int64_t>() != nullptr) attrs.Set(name, Integer());
    if (value.As<float>() != nullptr) attrs.Set(name, Real());
    if (value.As<DType>() != nullptr && OneIn(3)) attrs.Set(name, Type());
    if (const auto* flag = value.As<bool>()) attrs.Set(name, !*flag);
    if (const auto* text = value.As<std::string>()) attrs.Set(name, Changed(*text));
    if (const auto* shape = value.As<Shape>()) attrs.Set(name, Changed(*shape));
    if (const auto* list = value.As<AttrList>()) attrs.Set(name, Changed(*list));
  }

  // Sizes that had to agree still do.
  static void ReplaceSize(std::vector<NodeSpec>& nodes, int64_t before, int64_t after) {
    for (NodeSpec& node : nodes) {
      const auto* value = node.attrs.Find<Tensor>("value");
      if (value == nullptr) continue;
      Dims dims = value->dims();
      std::ranges::replace(dims, before, after);
      node.attrs.Set("value", Resized(*value, std::move(dims)));
    }
  }

  std::mt19937_64 random_;
};

}  // namespace

std::string MutateGraph(std::string_view input, unsigned seed) {
  absl::StatusOr<GraphSpec> graph = ParseGraphFile(input);
  if (!graph.ok() || graph->nodes.empty()) return "";
  Mutator mutator(seed);
  mutator.Change(graph->nodes);
  while (mutator.OneIn(2)) mutator.Change(graph->nodes);
  tensorflow::GraphDef proto;
  GraphToProto(*graph, proto);
  return proto.SerializeAsString();
}

}  // namespace graphopt
