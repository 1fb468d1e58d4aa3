#include "executor/jit/disk_cache.h"

#include <gtest/gtest.h>

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "graph/io/file.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

std::string NewFolder() {
  return absl::StrCat(testing::TempDir(),
                      testing::UnitTest::GetInstance()->current_test_info()->name(), "/code");
}

TEST(DiskCache, ADamagedEntryIsAMissAndIsReplaced) {
  const std::string folder = NewFolder();
  const DiskCache cache(folder, 1 << 20);
  EXPECT_EQ(cache.Find("key"), std::nullopt);
  cache.Store("key", "blob");
  EXPECT_EQ(DiskCache(folder, 1 << 20).Find("key"), "blob");
  const std::string path = fs::directory_iterator(folder)->path();
  const std::string whole = ReadFile(path).value();
  for (const std::string& damaged :
       {std::string(), whole.substr(0, whole.size() - 1), whole + "x", "x" + whole.substr(1)}) {
    ASSERT_TRUE(WriteFile(path, damaged).ok());
    EXPECT_EQ(cache.Find("key"), std::nullopt);
  }
  cache.Store("key", "blob");
  EXPECT_EQ(cache.Find("key"), "blob");
}

TEST(DiskCache, StaysWithinItsBoundUnderConcurrentWriters) {
  const std::string folder = NewFolder();
  const DiskCache cache(folder, 300 << 10);
  auto churn = [&] {
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      const std::string blob(64 << 10, letter);
      cache.Store({&letter, 1}, blob);
      EXPECT_EQ(cache.Find({&letter, 1}).value_or(blob), blob);
    }
  };
  {
    const std::array writers = {std::jthread(churn), std::jthread(churn), std::jthread(churn)};
  }
  cache.Store("last", "blob");
  EXPECT_LE(std::distance(fs::directory_iterator(folder), fs::directory_iterator()), 5);
  EXPECT_EQ(cache.Find("last"), "blob");
  EXPECT_EQ(cache.Find("a"), std::nullopt);
}

TEST(DiskCache, TrustsNoFolderThatOthersCanWrite) {
  const std::string folder = NewFolder();
  const DiskCache cache(folder, 1 << 20);
  cache.Store("key", "blob");
  fs::permissions(folder, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(cache.Find("key"), std::nullopt);
}

}  // namespace
}  // namespace graphopt
