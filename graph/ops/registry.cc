#include "graph/ops/registry.h"

#include <algorithm>
#include <deque>
#include <memory>

#include "absl/base/call_once.h"
#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "graph/names.h"
#include "graph/ops/families.h"
#include "graph/ops/signature_line.h"
#include "graph/ops/signatures.h"

namespace graphopt {
namespace {

// A graph uses few of the two thousand ops, so a line is parsed when it is first needed.
struct Entry {
  std::string_view line;
  OpSpec spec;
  absl::once_flag parsed;
  std::unique_ptr<OpDef> op;  // Apart, so that the entries take few pages.
};

class Registry {
 public:
  Registry() {
    for (const std::string_view line : absl::StrSplit(SignatureTable(), '\n', absl::SkipEmpty())) {
      Entry& entry = entries_.emplace_back();
      entry.line = line;
      by_name_[line.substr(0, line.find('\t'))] = &entry;
    }
    for (const OpSpec& spec : AllOpSpecs()) {
      const auto found = by_name_.find(spec.name);
      CHECK(found != by_name_.end()) << spec.name << " is not in signatures.txt";
      CHECK(found->second->spec.name.empty()) << spec.name << " has two specs";
      found->second->spec = spec;
    }
  }

  const OpDef* Find(std::string_view name) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return nullptr;
    Entry& entry = *found->second;
    absl::call_once(entry.parsed, [&] {
      entry.op = std::make_unique<OpDef>(ParseSignatureLine(entry.line));
      entry.op->traits = entry.op->traits | entry.spec.traits;
      entry.op->shape_rule = entry.spec.shape;
    });
    return entry.op.get();
  }

  std::vector<std::string_view> Names() const {
    std::vector<std::string_view> names;
    names.reserve(by_name_.size());
    for (const auto& [name, entry] : by_name_) names.push_back(name);
    std::ranges::sort(names);
    return names;
  }

 private:
  std::deque<Entry> entries_;
  absl::flat_hash_map<std::string_view, Entry*> by_name_;
};

const Registry& TheRegistry() {
  static const absl::NoDestructor<Registry> kRegistry;
  return *kRegistry;
}

}  // namespace

const OpDef* FindOp(std::string_view name) { return TheRegistry().Find(name); }

std::vector<std::string_view> AllOpNames() { return TheRegistry().Names(); }

absl::Status UnknownOpError(std::string_view name) {
  return absl::NotFoundError(
      absl::StrCat("op \"", name, "\" is neither a TensorFlow op nor a function of the graph",
                   DidYouMean(name, AllOpNames())));
}

}  // namespace graphopt
