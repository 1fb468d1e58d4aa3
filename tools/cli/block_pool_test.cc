#include "tools/cli/block_pool.h"

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace graphopt::block_pool {
namespace {

class BlockPool : public testing::Test {
 protected:
  void SetUp() override {
    Start();
    if (Take(1) == nullptr) GTEST_SKIP() << "the address space is capped";
  }
};

TEST_F(BlockPool, BlocksAreAlignedAndKeepTheirBytes) {
  std::mt19937 random(1);
  std::vector<std::span<uint8_t>> held(2000);
  for (int round = 0; round < 20000; ++round) {
    const size_t slot = random() % held.size();
    const auto mark = static_cast<uint8_t>(slot);
    std::span<uint8_t>& block = held[slot];
    ASSERT_EQ(std::ranges::count(block, mark), block.size());
    ASSERT_EQ(Give(block.data()), block.data() != nullptr);
    const size_t bytes = random() % 1025;
    block = {static_cast<uint8_t*>(Take(bytes)), bytes};
    ASSERT_NE(block.data(), nullptr);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(block.data()) % alignof(std::max_align_t), 0);
    std::ranges::fill(block, mark);
  }
}

TEST_F(BlockPool, LeavesLargeAndForeignBlocksAlone) {
  int foreign = 0;
  EXPECT_EQ(Take(1025), nullptr);
  EXPECT_FALSE(Give(&foreign));
}

TEST_F(BlockPool, ReusesOnlyWhatItsOwnerGivesBack) {
  void* const block = Take(40);
  ASSERT_TRUE(Give(block));
  ASSERT_EQ(Take(48), block);
  std::thread([&] {
    Start();
    EXPECT_EQ(Take(40), nullptr);
    EXPECT_TRUE(Give(block));
  }).join();
  EXPECT_NE(Take(40), block);
}

}  // namespace
}  // namespace graphopt::block_pool
