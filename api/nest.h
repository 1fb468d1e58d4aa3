#ifndef API_NEST_H_
#define API_NEST_H_

// Walks nested arguments and results. Not for users.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "api/variable.h"

namespace graphopt::api::nest {

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Parts>
inline constexpr bool kIsA<Template<Parts...>, Template> = true;

template <typename T>
inline constexpr bool kIsStdArray = false;
template <typename T, size_t kSize>
inline constexpr bool kIsStdArray<std::array<T, kSize>> = true;

// The nest with `visitor.Leaf(x)` in the place of each Array and Variable, in order.
// `visitor.Describe(bytes)` hears of all else that tells two nests of one type apart.
template <typename Visitor, typename T>
auto MapNest(Visitor& visitor, const T& nest) {
  auto map = [&](const auto& part) { return MapNest(visitor, part); };
  if constexpr (std::is_same_v<T, Array> || std::is_same_v<T, Variable>) {
    return visitor.Leaf(nest);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    visitor.Describe({reinterpret_cast<const char*>(&nest), sizeof(nest)});
    return nest;
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    std::string text(nest);
    map(text.size());
    visitor.Describe(text);
    return text;
  } else if constexpr (kIsA<T, std::optional>) {
    map(nest.has_value());
    return nest ? std::optional<decltype(map(*nest))>(map(*nest)) : std::nullopt;
  } else if constexpr (kIsA<T, std::vector>) {
    map(nest.size());
    std::vector<decltype(map(std::declval<typename T::value_type>()))> parts;
    parts.reserve(nest.size());
    for (const typename T::value_type& part : nest) parts.push_back(map(part));
    return parts;
  } else if constexpr (kIsA<T, std::map>) {
    map(nest.size());
    std::map<typename T::key_type, decltype(map(nest.begin()->second))> parts;
    for (const auto& [key, part] : nest) {
      map(key);
      parts.emplace(key, map(part));
    }
    return parts;
  } else if constexpr (kIsA<T, std::pair>) {
    return std::pair{map(nest.first), map(nest.second)};
  } else if constexpr (kIsStdArray<T>) {
    return std::apply(
        [&](const auto&... parts) {
          return std::array<decltype(map(nest[0])), sizeof...(parts)>{map(parts)...};
        },
        nest);
  } else {
    static_assert(kIsA<T, std::tuple>,
                  "a nest holds arrays, variables, numbers, enums and strings, in tuples, pairs, "
                  "arrays, vectors, maps and optionals");
    return std::apply(
        [&](const auto&... parts) { return std::tuple<decltype(map(parts))...>{map(parts)...}; },
        nest);
  }
}

// Lists the arrays of a nest that have a value. Variables count only in its description.
struct Flattener {
  Array Leaf(const Array& array) {
    description.push_back(array.has_value() ? 'a' : '-');
    if (array.has_value()) arrays.push_back(array);
    return {};
  }
  int64_t Leaf(const Variable& variable) { return MapNest(*this, variable.id()); }
  void Describe(std::string_view bytes) { description += bytes; }

  Arrays arrays;
  std::string description;
};

// Puts other arrays in the places of those.
struct Refiller {
  Array Leaf(const Array& array) { return array.has_value() ? arrays[next++] : Array(); }
  static Variable Leaf(const Variable& variable) { return variable; }
  void Describe(std::string_view /*bytes*/) {}

  const Arrays& arrays;
  size_t next = 0;
};

template <typename T>
Flattener Flatten(const T& nest) {
  Flattener flattener;
  MapNest(flattener, nest);
  return flattener;
}

template <typename T>
auto Refill(const T& nest, const Arrays& arrays) {
  Refiller refiller{arrays};
  return MapNest(refiller, nest);
}

}  // namespace graphopt::api::nest

#endif  // API_NEST_H_
