#include "executor/jit/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/io/file.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestSize = 64;

std::string DigestOf(std::initializer_list<std::string_view> pieces) {
  llvm::BLAKE3 hasher;
  for (const std::string_view piece : pieces) hasher.update(piece);
  return llvm::toHex(hasher.final());
}

// Entries are run as code, so nobody else may be able to put one there.
bool IsPrivate(const std::string& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

DiskCache DiskCache::OfUser() {
  constexpr int64_t kMostBytes = 64 << 20;
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", ""), std::pair("HOME", "/.cache")}) {
    const char* const base = std::getenv(variable);
    if (base != nullptr && base[0] == '/')
      return {absl::StrCat(base, below, "/graphopt/code"), kMostBytes};
  }
  return {"", 0};
}

std::string DiskCache::PathOf(std::string_view key) const {
  return absl::StrCat(folder_, "/", DigestOf({key}));
}

// A file holds the digest of the key and the blob, then the blob.
std::optional<std::string> DiskCache::Find(std::string_view key) const {
  if (!IsPrivate(folder_)) return std::nullopt;
  const std::string path = PathOf(key);
  const absl::StatusOr<std::string> contents = ReadFile(path);
  if (!contents.ok() || contents->size() < kDigestSize) return std::nullopt;
  std::string blob = contents->substr(kDigestSize);
  if (!contents->starts_with(DigestOf({key, blob}))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return blob;
}

void DiskCache::Store(std::string_view key, std::string_view blob) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(fs::path(folder_).parent_path(), ignored);
  mkdir(folder_.c_str(), S_IRWXU);
  if (IsPrivate(folder_) && WriteFile(PathOf(key), absl::StrCat(DigestOf({key, blob}), blob)).ok())
    Trim();
}

void DiskCache::Trim() const {
  constexpr int64_t kLeastEntryBytes = 32 << 10;  // Bounds the number of files, too.
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    std::error_code gone;
    const auto bytes = static_cast<int64_t>(file->file_size(gone));
    if (!gone)
      entries.emplace_back(file->last_write_time(gone), std::max(bytes, kLeastEntryBytes),
                           file->path());
  }
  std::ranges::sort(entries, std::greater<>());
  int64_t total = 0;
  for (const auto& [time, bytes, path] : entries) {
    total += bytes;
    if (total > most_bytes_) fs::remove(path, error);
  }
}

}  // namespace graphopt
