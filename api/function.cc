#include "api/function.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/internal/tracer.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

// A function that captured an array of the trace around it is of no use after that trace.
bool IsStale(const TracedFunction& function) {
  return std::ranges::any_of(function.captures, [](const Array& capture) {
    return capture.state()->symbol && capture.state()->symbol->tracer.expired();
  });
}

}  // namespace

FunctionCache::FunctionCache(const Name& name, FunctionOptions options)
    : name_(name.text.empty() ? "function" : name.text),
      location_(name.location),
      options_(std::move(options)) {
  CheckName(name);
}

std::vector<ValueType> FunctionCache::TypesOf(const Arrays& arguments) const {
  if (!options_.shapes.empty() && options_.shapes.size() != arguments.size()) {
    throw Error(Invalid("function \"", name_, "\" declares ", options_.shapes.size(),
                        " shapes, but is given ", arguments.size(), " arrays"),
                location_);
  }
  std::vector<ValueType> types(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].dtype() == DType::kResource)
      throw Error(Invalid("function \"", name_, "\" is given a handle; pass the Variable"),
                  location_);
    const Shape given = arguments[i].shape();
    types[i] = {.dtype = arguments[i].dtype(), .shape = given};
    if (options_.shapes.empty()) continue;
    const std::optional<Dims>& declared = options_.shapes[i];
    types[i].shape = declared ? Shape::Of(*declared) : Shape();
    if (!Unify(given, types[i].shape)) {
      throw Error(Invalid("function \"", name_, "\" takes ", types[i].shape, " as array ", i,
                          ", but is given ", given),
                  location_);
    }
  }
  return types;
}

std::shared_ptr<const FunctionCache::Entry> FunctionCache::Find(std::string signature,
                                                                const Arrays& arguments,
                                                                Trace trace) {
  const std::vector<ValueType> types = TypesOf(arguments);
  for (const ValueType& type : types) absl::StrAppend(&signature, type);
  const std::scoped_lock lock(mutex_);
  const auto known = entries_.find(signature);
  if (known != entries_.end() && !IsStale(*known->second->function)) return known->second;
  Tracer tracer({name_, location_});
  Arrays stand_ins(types.size());
  std::ranges::transform(types, stand_ins.begin(),
                         [&](const ValueType& type) { return tracer.AddArgument(type); });
  auto [nest, results] = trace(stand_ins);
  auto entry =
      std::make_shared<const Entry>(tracer.Finish(results, options_.must_compile), std::move(nest));
  ++traces_;
  return entries_[std::move(signature)] = std::move(entry);
}

Arrays FunctionCache::Call(const Entry& entry, Arrays arguments) const {
  for (size_t i = 0; i < options_.shapes.size(); ++i)
    arguments[i] =
        Ensured(arguments[i], entry.function->body.arguments[i]->type().shape, location_);
  return entry.function->Call(std::move(arguments), {name_, location_});
}

GraphSpec FunctionCache::Export(const Entry& entry) {
  return StandaloneGraph(*entry.function, entry.function->captures, /*always_initializes=*/false);
}

}  // namespace graphopt::api
