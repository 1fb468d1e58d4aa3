#ifndef EXECUTOR_JIT_DISK_CACHE_H_
#define EXECUTOR_JIT_DISK_CACHE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace graphopt {

// Blobs that outlive the process, one to a file. Any number of processes may share a folder. No
// failure is an error: what cannot be read or written is just not cached.
class DiskCache {
 public:
  // An empty `folder` caches nothing.
  DiskCache(std::string folder, int64_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  // In graphopt/code under $XDG_CACHE_HOME, or else under ~/.cache.
  static DiskCache OfUser();

  // Nothing if the entry is missing or damaged.
  std::optional<std::string> Find(std::string_view key) const;

  // Drops the entries that were not used for longest, if the folder has grown too large.
  void Store(std::string_view key, std::string_view blob) const;

 private:
  std::string PathOf(std::string_view key) const;
  void Trim() const;

  std::string folder_;
  int64_t most_bytes_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_DISK_CACHE_H_
