#include "graph/attr.h"

#include <algorithm>
#include <bit>

#include "absl/hash/hash.h"

namespace graphopt {
namespace {

uint32_t BitsOf(float value) { return std::bit_cast<uint32_t>(value); }

template <typename Entries>
auto LowerBound(Entries& entries, std::string_view name) {
  return std::ranges::lower_bound(entries, name, std::less<>(), &AttrMap::Entry::first);
}

struct SameValue {
  template <typename T>
  bool operator()(const T& a, const T& b) const {
    return a == b;
  }
  bool operator()(float a, float b) const { return BitsOf(a) == BitsOf(b); }
  bool operator()(const Tensor& a, const Tensor& b) const { return a.SameBits(b); }
  bool operator()(const std::shared_ptr<const AttrList>& a,
                  const std::shared_ptr<const AttrList>& b) const {
    return *a == *b;
  }
};

struct HashOfValue {
  template <typename T>
  size_t operator()(const T& value) const {
    return absl::HashOf(value);
  }
  size_t operator()(std::monostate /*none*/) const { return 0; }
  size_t operator()(float value) const { return absl::HashOf(BitsOf(value)); }
  size_t operator()(const Tensor& value) const { return value.Hash(); }
  size_t operator()(const FunctionRef& value) const { return absl::HashOf(value.name); }
  size_t operator()(const AttrPlaceholder& value) const { return absl::HashOf(value.name); }
  size_t operator()(const OpaqueAttr& value) const { return absl::HashOf(value.bytes); }
  size_t operator()(const std::shared_ptr<const AttrList>& list) const {
    return absl::HashOf(list->size(), list->ints, list->strings);
  }
};

}  // namespace

AttrMap::AttrMap(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) Set(name, value);
}

const AttrValue* AttrMap::Find(std::string_view name) const {
  // Few nodes have many attrs, and most names differ in length.
  constexpr size_t kFew = 16;
  const auto entry = entries_.size() <= kFew ? std::ranges::find(entries_, name, &Entry::first)
                                             : LowerBound(entries_, name);
  return entry != entries_.end() && entry->first == name ? &entry->second : nullptr;
}

const AttrList& AttrMap::List(std::string_view name) const { return Get<AttrList>(name); }

std::span<const int64_t> AttrMap::Ints(std::string_view name) const { return List(name).ints; }

void AttrMap::Set(std::string_view name, AttrValue value) {
  const auto entry = LowerBound(entries_, name);
  if (entry != entries_.end() && entry->first == name) {
    entry->second = std::move(value);
  } else {
    entries_.emplace(entry, name, std::move(value));
  }
}

void AttrMap::Erase(std::string_view name) {
  const auto entry = LowerBound(entries_, name);
  if (entry != entries_.end() && entry->first == name) entries_.erase(entry);
}

bool AttrMap::operator==(const AttrMap& other) const { return entries_ == other.entries_; }

size_t AttrList::size() const {
  return strings.size() + ints.size() + floats.size() + bools.size() + types.size() +
         shapes.size() + tensors.size() + functions.size();
}

bool AttrList::operator==(const AttrList& other) const {
  return strings == other.strings && ints == other.ints && bools == other.bools &&
         types == other.types && shapes == other.shapes && functions == other.functions &&
         std::ranges::equal(floats, other.floats, SameValue()) &&
         std::ranges::equal(tensors, other.tensors, SameValue());
}

bool AttrValue::operator==(const AttrValue& other) const {
  if (value_.index() != other.value_.index()) return false;
  return std::visit(
      [&]<typename T>(const T& value) { return SameValue()(value, std::get<T>(other.value_)); },
      value_);
}

size_t AttrValue::Hash() const { return std::visit(HashOfValue(), value_); }

}  // namespace graphopt
