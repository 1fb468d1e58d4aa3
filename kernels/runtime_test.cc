#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "kernels/constant_pool.h"
#include "kernels/thread_pool.h"

namespace graphopt {
namespace {

constexpr int64_t kHighCost = 1 << 20;

bool FlushesSubnormals() {
  const volatile float least = std::numeric_limits<float>::min();
  const volatile float half = least / 2;
  return half == 0;
}

TEST(ThreadPool, DoesEachItemOnceUnderConcurrentAndNestedCalls) {
  ThreadPool pool(3);
  auto caller = [&] {
    for (int count = 0; count < 200; ++count) {
      std::vector<std::atomic<int>> visits(count);
      pool.ParallelFor(count, kHighCost, [&](int64_t begin, int64_t end) {
        pool.RunTasks(static_cast<int>(end - begin), [&](int i) { ++visits[begin + i]; });
      });
      EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), count);
    }
  };
  const std::jthread other(caller);
  caller();
}

TEST(ThreadPool, KeepsSmallWorkOnTheCaller) {
  ThreadPool pool(4);
  std::vector<std::thread::id> threads;
  pool.ParallelFor(100, 1,
                   [&](int64_t, int64_t) { threads.push_back(std::this_thread::get_id()); });
  EXPECT_THAT(threads, testing::ElementsAre(std::this_thread::get_id()));
}

TEST(ThreadPool, EveryThreadFlushesSubnormalsAndTheCallerIsRestored) {
  ThreadPool pool(2);
  {
    const ScopedFlushToZero flush;
    std::atomic<int> arrived = 0;
    pool.RunTasks(2, [&](int) {
      EXPECT_TRUE(FlushesSubnormals());
      for (++arrived; arrived < 2;) std::this_thread::yield();
    });
  }
  EXPECT_FALSE(FlushesSubnormals());
}

TEST(ConstantPool, SharesEqualConstantsAndKeepsNoneAlive) {
  ConstantPool pool;
  Tensor first = pool.Intern(Tensor::Of<float>({2}, {1, 2}));
  EXPECT_EQ(pool.Intern(Tensor::Of<float>({2}, {1, 2})).raw(), first.raw());
  EXPECT_NE(pool.Intern(Tensor::Of<float>({2}, {1, 3})).raw(), first.raw());
  const std::weak_ptr<Buffer> buffer = first.TakeBuffer();
  EXPECT_TRUE(buffer.expired());
}

TEST(ConstantPool, DerivesEachFormOnce) {
  ConstantPool pool;
  const Tensor source = Tensor::Scalar(1.0F);
  int made = 0;
  auto make = [&]() -> absl::StatusOr<Tensor> { return Tensor::Scalar(++made); };
  const Tensor packed = *pool.Derive(source, "packed", make);
  EXPECT_EQ(pool.Derive(source, "packed", make)->raw(), packed.raw());
  EXPECT_EQ(pool.Derive(source, "other", make)->DoubleAt(0), 2);
}

}  // namespace
}  // namespace graphopt
