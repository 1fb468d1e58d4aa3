// What the differential test cannot see: sharing of buffers, threads, resets and unseeded streams.

#include <deque>
#include <string>
#include <thread>
#include <vector>

#include "graph/ops/registry.h"
#include "gtest/gtest.h"
#include "kernels/file_access.h"
#include "kernels/state/kernels.h"

namespace graphopt {
namespace {

using Tensors = std::vector<Tensor>;

Tensor Floats(const std::vector<float>& values) {
  return Tensor::Of<float>({std::ssize(values)}, values);
}

class StateTest : public testing::Test {
 protected:
  using Op = std::function<absl::StatusOr<Tensor>(const Tensors&)>;

  StateTest() {
    AddVariableKernels(registry_);
    AddUpdateKernels(registry_);
    AddTrainingKernels(registry_);
    AddRandomKernels(registry_);
  }

  // An op on floats, for a node named "node".
  Op Make(std::string_view name, AttrMap attrs = {}) {
    for (const char* type : {"T", "dtype"}) attrs.Set(type, DType::kFloat);
    const OpDef& op = *FindOp(name);
    const TensorKernel kernel = registry_
                                    .at(name)({op, attrs_.emplace_back(attrs), node_name_, shared_,
                                               sessions_.back(), files_})
                                    .value();
    return [this, kernel, &op](const Tensors& inputs) -> absl::StatusOr<Tensor> {
      std::vector<const Tensor*> pointers;
      pointers.reserve(inputs.size());
      for (const Tensor& input : inputs) pointers.push_back(&input);
      Tensor result;
      RETURN_IF_ERROR(kernel({pointers, {&result, op.outputs.size()}, pool_}));
      return result;
    };
  }

  Tensor Run(std::string_view name, const Tensors& inputs, const AttrMap& attrs = {}) {
    return Make(name, attrs)(inputs).value();
  }

  Tensor NewVariable(const char* name, const Tensor& value) {
    Tensor handle = Run("VarHandleOp", {}, {{"shared_name", name}});
    Run("AssignVariableOp", {handle, value});
    return handle;
  }

  ResourceStore& shared() { return shared_; }
  void StartAnotherSession() { sessions_.emplace_back(); }

 private:
  TensorKernelRegistry registry_;
  ResourceStore shared_;
  FileAccess files_;
  std::deque<ResourceStore> sessions_{1};
  std::deque<AttrMap> attrs_;
  const std::string node_name_ = "node";
  ThreadPool pool_{2};
};

TEST_F(StateTest, UpdatesInPlaceOnlyWhenNobodyHoldsTheValue) {
  const Tensor variable = NewVariable("v", Floats({1, 2}));
  const void* first_place = Run("ReadVariableOp", {variable}).raw();
  Run("AssignAddVariableOp", {variable, Floats({1, 1})});
  const Tensor held = Run("ReadVariableOp", {variable});
  EXPECT_EQ(held.raw(), first_place);

  Run("AssignAddVariableOp", {variable, held});
  EXPECT_TRUE(held.SameBits(Floats({2, 3})));
  EXPECT_TRUE(Run("ReadVariableOp", {variable}).SameBits(Floats({4, 6})));
}

TEST_F(StateTest, NeverWritesBorrowedMemory) {
  float borrowed = 1;
  const Tensor variable = Run("VarHandleOp", {});
  Run("AssignVariableOp",
      {variable, Tensor(DType::kFloat, {1}, std::make_shared<Buffer>(&borrowed, 4, [] {}))});
  Run("AssignAddVariableOp", {variable, Floats({1})});
  EXPECT_EQ(borrowed, 1);
  EXPECT_TRUE(Run("ReadVariableOp", {variable}).SameBits(Floats({2})));
}

TEST_F(StateTest, AScatterThatFailsChangesNothing) {
  const Tensor variable = NewVariable("v", Floats({1, 2}));
  const Tensor rows = Tensor::Of<int32_t>({2}, {0, 2});
  EXPECT_TRUE(absl::IsInvalidArgument(
      Make("ResourceScatterAdd")({variable, rows, Floats({5, 5})}).status()));
  EXPECT_TRUE(Run("ReadVariableOp", {variable}).SameBits(Floats({1, 2})));
}

TEST_F(StateTest, ClearingTheContainerReachesAKernelThatHasRun) {
  const Op handle = Make("VarHandleOp", {{"shared_name", "weights"}});
  Run("AssignVariableOp", {*handle({}), Floats({1})});
  shared().Clear("localhost");
  const absl::Status status = Make("ReadVariableOp")({*handle({})}).status();
  EXPECT_TRUE(absl::IsFailedPrecondition(status));
  EXPECT_NE(status.message().find("\"weights\""), std::string::npos);
}

TEST_F(StateTest, AnAnonymousVariableIsNewInEachRun) {
  const Op handle = Make("VarHandleOp", {{"shared_name", "cd2c89b7-88b7-44c8-ad83-06c2a9158347"}});
  const Tensor first = *handle({});
  Run("AssignVariableOp", {first, Floats({1})});
  EXPECT_TRUE(*Run("VarIsInitializedOp", {first}).data<bool>());
  EXPECT_FALSE(*Run("VarIsInitializedOp", {*handle({})}).data<bool>());
}

TEST_F(StateTest, ConcurrentStepsNeitherDeadlockNorLoseUpdates) {
  constexpr int kSteps = 5000;
  const Tensor a = NewVariable("a", Floats({0}));
  const Tensor b = NewVariable("b", Floats({0}));
  // With a rate of 0 and a momentum of 1, a step adds the gradient to its second variable.
  auto train = [](const Op& step, const Tensor& weight, const Tensor& velocity) {
    const Tensors inputs = {weight, velocity, Tensor::Scalar(0.0F), Floats({1}),
                            Tensor::Scalar(1.0F)};
    for (int i = 0; i < kSteps; ++i) ASSERT_TRUE(step(inputs).ok());
  };
  {
    const std::jthread first(train, Make("ResourceApplyMomentum"), a, b);
    const std::jthread second(train, Make("ResourceApplyMomentum"), b, a);
    const std::jthread third(train, Make("ResourceApplyMomentum"), a, b);
  }
  EXPECT_TRUE(Run("ReadVariableOp", {a}).SameBits(Floats({kSteps})));
  EXPECT_TRUE(Run("ReadVariableOp", {b}).SameBits(Floats({2 * kSteps})));
}

TEST_F(StateTest, OneVariableMayBeSeveralInputsOfAStep) {
  const Tensor a = NewVariable("a", Floats({0}));
  const Tensor zero = Tensor::Scalar(0.0F);
  EXPECT_TRUE(Make("ResourceApplyMomentum")({a, a, zero, Floats({1}), zero}).ok());
}

TEST_F(StateTest, UnseededStreamsDiffer) {
  const Tensor shape = Tensor::Of<int32_t>({1}, {8});
  const Tensor drawn = Run("RandomUniform", {shape});
  StartAnotherSession();
  EXPECT_FALSE(drawn.SameBits(Run("RandomUniform", {shape})));
}

}  // namespace
}  // namespace graphopt
