#ifndef GRAPH_ATTR_H_
#define GRAPH_ATTR_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "graph/shape.h"
#include "graph/tensor.h"

namespace graphopt {

class AttrValue;
struct AttrList;

// Attrs by name, kept sorted.
class AttrMap {
 public:
  using Entry = std::pair<std::string, AttrValue>;

  AttrMap();
  AttrMap(std::initializer_list<Entry> entries);

  const AttrValue* Find(std::string_view name) const;
  // Null if the attr is absent or holds something else. T is as for AttrValue::As.
  template <typename T>
  const T* Find(std::string_view name) const;
  // For attrs of the op's signature, which a node always has. Otherwise an empty T.
  template <typename T>
  const T& Get(std::string_view name) const {
    static const T kEmpty{};
    const T* value = Find<T>(name);
    return value != nullptr ? *value : kEmpty;
  }
  bool Bool(std::string_view name) const { return Get<bool>(name); }
  int64_t Int(std::string_view name) const { return Get<int64_t>(name); }
  float Float(std::string_view name) const { return Get<float>(name); }
  DType Type(std::string_view name) const { return Get<DType>(name); }
  const std::string& String(std::string_view name) const { return Get<std::string>(name); }
  const AttrList& List(std::string_view name) const;
  std::span<const int64_t> Ints(std::string_view name) const;

  void Set(std::string_view name, AttrValue value);
  void Erase(std::string_view name);

  const std::vector<Entry>& entries() const { return entries_; }
  bool operator==(const AttrMap& other) const;

 private:
  std::vector<Entry> entries_;
};

struct FunctionRef {
  std::string name;
  AttrMap attrs;
  bool operator==(const FunctionRef&) const = default;
};

// In a function's body: the value of the caller's attr of this name.
struct AttrPlaceholder {
  std::string name;
  bool operator==(const AttrPlaceholder&) const = default;
};

// A serialized AttrValue that has no exact form here, such as a variant tensor. It is written back
// as it came.
struct OpaqueAttr {
  std::string bytes;
  bool operator==(const OpaqueAttr&) const = default;
};

// At most one member has items.
struct AttrList {
  std::vector<std::string> strings;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<bool> bools;
  std::vector<DType> types;
  std::vector<Shape> shapes;
  std::vector<Tensor> tensors;
  std::vector<FunctionRef> functions;

  size_t size() const;
  bool operator==(const AttrList& other) const;
};

class AttrValue {
 public:
  // NOLINTBEGIN(*-explicit-*): attrs are written as `{{"axis", 1}, {"T", DType::kFloat}}`.
  AttrValue() = default;
  AttrValue(std::string value) : value_(std::move(value)) {}
  AttrValue(const char* value) : value_(std::string(value)) {}
  AttrValue(int64_t value) : value_(value) {}
  AttrValue(int value) : value_(int64_t{value}) {}
  AttrValue(float value) : value_(value) {}
  AttrValue(bool value) : value_(value) {}
  AttrValue(DType value) : value_(value) {}
  AttrValue(Shape value) : value_(std::move(value)) {}
  AttrValue(Tensor value) : value_(std::move(value)) {}
  AttrValue(FunctionRef value) : value_(std::move(value)) {}
  AttrValue(AttrPlaceholder value) : value_(std::move(value)) {}
  AttrValue(OpaqueAttr value) : value_(std::move(value)) {}
  AttrValue(AttrList value) : value_(std::make_shared<const AttrList>(std::move(value))) {}
  // NOLINTEND(*-explicit-*)

  // Null unless it holds a T: std::string, int64_t, float, bool, DType, Shape, Tensor, FunctionRef,
  // AttrPlaceholder, OpaqueAttr or AttrList.
  template <typename T>
  const T* As() const {
    if constexpr (std::is_same_v<T, AttrList>) {
      const auto* list = std::get_if<SharedList>(&value_);
      return list != nullptr ? list->get() : nullptr;
    } else {
      return std::get_if<T>(&value_);
    }
  }

  // Floats and tensors compare by their bits.
  bool operator==(const AttrValue& other) const;
  size_t Hash() const;

 private:
  using SharedList = std::shared_ptr<const AttrList>;
  std::variant<std::monostate, std::string, int64_t, float, bool, DType, Shape, Tensor, FunctionRef,
               AttrPlaceholder, OpaqueAttr, SharedList>
      value_;
};

inline AttrMap::AttrMap() = default;

template <typename T>
const T* AttrMap::Find(std::string_view name) const {
  const AttrValue* value = Find(name);
  return value != nullptr ? value->As<T>() : nullptr;
}

}  // namespace graphopt

#endif  // GRAPH_ATTR_H_
