#include "kernels/containers/tensor_list.h"

#include <map>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace graphopt {
namespace {

struct Version {
  TensorList list{DType::kInt32, Shape()};
  std::map<int64_t, int32_t> expected;
};

std::map<int64_t, int32_t> ItemsOf(const TensorList& list) {
  std::map<int64_t, int32_t> items;
  for (int64_t i = 0; i < list.size(); ++i) {
    if (const Tensor* item = list.Get(i)) items[i] = *item->data<int32_t>();
  }
  return items;
}

TEST(TensorList, ChangesToACopyLeaveEveryOtherVersionAlone) {
  std::mt19937 random(1);
  std::vector<Version> versions(1);
  for (int32_t step = 0; step < 600; ++step) {
    Version next = versions[versions.size() - 1 - (random() % std::min<size_t>(step + 1, 2))];
    const int64_t index = random() % 3 == 0 ? random() % 20 * 16 : random() % 300;
    if (random() % 8 == 0) {
      next.list.Resize(index);
      next.expected.erase(next.expected.lower_bound(index), next.expected.end());
    } else {
      ASSERT_TRUE(next.list.Set(index, Tensor::Scalar(step)).ok());
      next.expected[index] = step;
    }
    versions.push_back(std::move(next));
  }
  for (const Version& version : versions) ASSERT_EQ(ItemsOf(version.list), version.expected);
}

TEST(TensorList, UnsetItemsTakeNoMemory) {
  TensorList list(DType::kInt32, Shape());
  ASSERT_TRUE(list.Set(TensorList::kMaxSize - 1, Tensor::Scalar(7)).ok());
  EXPECT_EQ(list.size(), TensorList::kMaxSize);
  EXPECT_EQ(list.Get(0), nullptr);
  EXPECT_EQ(*list.Get(TensorList::kMaxSize - 1)->data<int32_t>(), 7);
  EXPECT_FALSE(list.Set(TensorList::kMaxSize, Tensor::Scalar(7)).ok());
}

TEST(TensorList, NestingIsBounded) {
  Tensor inner = TensorList(DType::kVariant, Shape()).IntoHandle().value();
  for (int depth = 0; depth < TensorList::kMaxNesting; ++depth) {
    TensorList outer(DType::kVariant, Shape());
    ASSERT_TRUE(outer.Set(0, inner).ok());
    inner = std::move(outer).IntoHandle().value();
  }
  EXPECT_TRUE(AddValues(inner, ZerosLikeValue(inner).value()).ok());
  EXPECT_FALSE(TensorList(DType::kVariant, Shape()).Set(0, inner).ok());
}

}  // namespace
}  // namespace graphopt
