#include "executor/gpu/kernel_cache.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "executor/jit/disk_cache.h"
#include "graph/status_macros.h"
#include "kernels/gpu/prelude_source.h"
#include "kernels/gpu/random_source.h"

namespace graphopt {
namespace {

size_t WordsOf(const KernelSource& source) { return source.pointers + source.numbers.size(); }

// All of its definition after the name.
std::string TextOf(const KernelSource& source) {
  return absl::StrCat(WordsOf(source), ") {\n", source.body, "}\n");
}

bool CanLaunch(const KernelSource* source) {
  constexpr size_t kMostWords = 4096 / sizeof(uint64_t);
  return WordsOf(*source) <= kMostWords && source->blocks <= std::numeric_limits<int32_t>::max();
}

}  // namespace

absl::StatusOr<std::vector<LoadedKernel>> KernelCache::Load(
    std::span<const KernelSource* const> sources) {
  if (!std::ranges::all_of(sources, CanLaunch))
    return absl::UnimplementedError("a kernel is too large to launch");
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_text_, [](const auto& entry) { return entry.second.first.expired(); });

  std::vector<LoadedKernel> kernels;
  kernels.reserve(sources.size());
  std::vector<const KernelSource*> fresh;
  std::map<std::string, int> fresh_numbers;
  for (const KernelSource* source : sources) {
    std::string text = TextOf(*source);
    const auto known = by_text_.find(text);
    LoadedKernel& kernel = kernels.emplace_back();
    if (known != by_text_.end()) kernel = {known->second.first.lock(), known->second.second};
    if (kernel.module != nullptr) continue;
    const auto [entry, is_new] = fresh_numbers.emplace(std::move(text), fresh.size());
    if (is_new) fresh.push_back(source);
    kernel.number = entry->second;
  }
  if (fresh.empty()) return kernels;

  ASSIGN_OR_RETURN(const std::shared_ptr<gpu::Module> module, LoadModule(fresh));
  for (const auto& [text, number] : fresh_numbers) by_text_[text] = {module, number};
  for (LoadedKernel& kernel : kernels) {
    if (kernel.module == nullptr) kernel.module = module;
  }
  return kernels;
}

absl::StatusOr<std::shared_ptr<gpu::Module>> KernelCache::LoadModule(
    std::span<const KernelSource* const> sources) {
  std::string text(GpuPreludeSource());
  if (std::ranges::any_of(sources, &KernelSource::uses_random)) text += GpuRandomSource();
  const int count = static_cast<int>(sources.size());
  for (int number = 0; number < count; ++number) {
    absl::StrAppend(&text, "\nKERNEL(", gpu::KernelName(number), ", ", TextOf(*sources[number]));
  }
  const DiskCache disk = DiskCache::OfUser();
  const std::string key = absl::StrCat(gpu_.info().compiler, fast_math_ ? " fast\n" : "\n", text);
  if (const std::optional<std::string> stored = disk.Find(key)) return gpu_.Load(*stored, count);
  ASSIGN_OR_RETURN(const std::string code, gpu_.Compile(text, fast_math_));
  disk.Store(key, code);
  return gpu_.Load(code, count);
}

}  // namespace graphopt
