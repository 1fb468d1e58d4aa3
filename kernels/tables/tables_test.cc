// What the differential test cannot see: files, threads, resets, and where TensorFlow goes wrong.

#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "graph/ops/registry.h"
#include "gtest/gtest.h"
#include "kernels/file_access.h"
#include "kernels/tables/kernels.h"

namespace graphopt {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using Numbers = std::vector<int64_t>;

Tensor Vector(const Numbers& values) { return Tensor::Of<int64_t>({std::ssize(values)}, values); }

class TablesTest : public testing::Test {
 protected:
  TablesTest() {
    AddTableKernels(registry_);
    std::filesystem::create_directories(root_);
    EXPECT_EQ(files_.AddRoot(root_), absl::OkStatus());
  }

  // The op's first result, if it has one.
  absl::StatusOr<Tensor> Run(std::string_view name, const std::vector<Tensor>& inputs,
                             AttrMap attrs = {}) {
    const OpDef& op = *FindOp(name);
    for (const AttrDef& attr : op.attrs) {
      if (attr.default_value && attrs.Find(attr.name) == nullptr) {
        attrs.Set(attr.name, *attr.default_value);
      }
    }
    const std::string node_name = "node";
    ASSIGN_OR_RETURN(const TensorKernel kernel,
                     registry_.at(name)({op, attrs, node_name, shared_, session_, files_}));
    std::vector<const Tensor*> pointers;
    pointers.reserve(inputs.size());
    for (const Tensor& input : inputs) pointers.push_back(&input);
    Tensor result;
    RETURN_IF_ERROR(kernel({pointers, {&result, op.outputs.size()}, pool_}));
    return result;
  }

  Tensor NewTable(std::string_view op, DType keys, AttrMap attrs = {},
                  const std::vector<Tensor>& inputs = {}) {
    attrs.Set("key_dtype", keys);
    attrs.Set("value_dtype", DType::kInt64);
    return Run(op, inputs, attrs).value();
  }

  Numbers Find(const Tensor& table, const Tensor& keys) {
    const Tensor found =
        Run("LookupTableFindV2", {table, keys, Tensor::Scalar<int64_t>(-1)}).value();
    return {found.flat<int64_t>().begin(), found.flat<int64_t>().end()};
  }
  void Insert(const Tensor& table, const Numbers& keys, const Numbers& values) {
    EXPECT_TRUE(Run("LookupTableInsertV2", {table, Vector(keys), Vector(values)}).ok());
  }
  int64_t Size(const Tensor& table) { return Run("LookupTableSizeV2", {table})->Integers()[0]; }

  // Into a new `vocabulary_`. Unless `attrs` say otherwise, it maps lines to their numbers.
  StatusCode LoadPath(const std::string& path, const AttrMap& attrs = {}) {
    AttrMap all = {{"key_index", -2}, {"value_index", -1}};
    for (const auto& [name, value] : attrs.entries()) all.Set(name, value);
    vocabulary_ = NewTable("AnonymousHashTable", DType::kString);
    return Run("InitializeTableFromTextFileV2", {vocabulary_, Tensor::Scalar(path)}, all)
        .status()
        .code();
  }
  StatusCode Load(std::string_view text, const AttrMap& attrs = {}) {
    std::ofstream(root_ + "/words") << text;
    return LoadPath(root_ + "/words", attrs);
  }
  Numbers FindABC() { return Find(vocabulary_, Tensor::Of<std::string>({3}, {"a", "b", "c"})); }

  const std::string root_ = testing::TempDir() + "/root";
  TensorKernelRegistry registry_;
  ResourceStore shared_, session_;
  FileAccess files_;
  ThreadPool pool_{1};
  Tensor vocabulary_;
};

TEST_F(TablesTest, ReadsLinesAndColumns) {
  ASSERT_EQ(Load("b\r\na"), StatusCode::kOk);
  EXPECT_THAT(FindABC(), ElementsAre(1, 0, -1));
  ASSERT_EQ(Load("a\nb\nc\n", {{"vocab_size", 2}, {"offset", 10}}), StatusCode::kOk);
  EXPECT_THAT(FindABC(), ElementsAre(10, 11, -1));
  ASSERT_EQ(Load("7,x,c\n-8,,a\n", {{"key_index", 2}, {"value_index", 0}, {"delimiter", ","}}),
            StatusCode::kOk);
  EXPECT_THAT(FindABC(), ElementsAre(-8, -1, 7));
}

TEST_F(TablesTest, RefusesBadFiles) {
  EXPECT_EQ(Load("a\n\nb\n"), StatusCode::kInvalidArgument);
  EXPECT_EQ(Load("a\n", {{"vocab_size", 2}}), StatusCode::kInvalidArgument);
  EXPECT_EQ(Load("a\n", {{"value_index", 1}}), StatusCode::kInvalidArgument);
  EXPECT_EQ(Load("a\tb\n", {{"value_index", 1}}), StatusCode::kInvalidArgument);
  EXPECT_EQ(Load("a\n", {{"key_index", -1}}), StatusCode::kInvalidArgument);
  EXPECT_EQ(Load(""), StatusCode::kOutOfRange);
  EXPECT_EQ(Load("a\na\n"), StatusCode::kFailedPrecondition);
  EXPECT_EQ(Size(vocabulary_), 0);
  EXPECT_EQ(LoadPath(root_ + "/absent"), StatusCode::kNotFound);
  EXPECT_EQ(LoadPath(root_), StatusCode::kFailedPrecondition);
}

TEST_F(TablesTest, ReadsOnlyUnderTheRoots) {
  std::ofstream(root_ + "/../outside") << "a\n";
  EXPECT_EQ(LoadPath(root_ + "/../outside"), StatusCode::kPermissionDenied);
}

TEST_F(TablesTest, ResetForgetsANamedTable) {
  auto named = [&] {
    return NewTable("MutableHashTableV2", DType::kInt64, {{"shared_name", "t"}});
  };
  Insert(named(), {1}, {2});
  EXPECT_EQ(Size(named()), 1);
  shared_.Clear(kDefaultContainer);
  EXPECT_EQ(Size(named()), 0);
}

TEST_F(TablesTest, ThreadsLoseNoEntries) {
  const Tensor table = NewTable("MutableHashTableV2", DType::kInt64);
  auto fill = [&](int64_t first) {
    for (int64_t key = first; key < first + 500; ++key) {
      Insert(table, {key}, {2 * key});
      EXPECT_THAT(Find(table, Vector({key})), ElementsAre(2 * key));
    }
  };
  std::thread other(fill, 500);
  fill(0);
  other.join();
  EXPECT_EQ(Size(table), 1000);
}

// TensorFlow would put the key into the freed bucket, and so hold it twice.
TEST_F(TablesTest, DenseTableUpdatesAKeyBehindARemovedOne) {
  const Tensor table =
      NewTable("MutableDenseHashTableV2", DType::kInt64, {{"initial_num_buckets", 8}},
               {Tensor::Scalar<int64_t>(-1), Tensor::Scalar<int64_t>(-2)});
  Insert(table, {1, 9}, {10, 90});
  ASSERT_TRUE(Run("LookupTableRemoveV2", {table, Vector({1})}).ok());
  Insert(table, {9}, {91});
  EXPECT_EQ(Size(table), 1);
  EXPECT_THAT(Find(table, Vector({1, 9})), ElementsAre(-1, 91));
}

}  // namespace
}  // namespace graphopt
