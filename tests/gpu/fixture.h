#ifndef TESTS_GPU_FIXTURE_H_
#define TESTS_GPU_FIXTURE_H_

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "executor/session.h"
#include "kernels/gpu/gpu.h"
#include "tests/gpu/test_device.h"

namespace graphopt {

enum class Target : uint8_t { kTestDevice, kHardware };

std::string NameOf(Target target);

// A test with one GPU. It is skipped, with the reason, if there is no such.
class GpuTest : public testing::Test {
 protected:
  explicit GpuTest(Target target) : target_(target) {}

  void SetUp() override;
  // Adds one more, with that much memory.
  void AddTestDevice(int64_t memory_bytes = int64_t{8} << 30);

  bool is_on_hardware() const { return target_ == Target::kHardware; }
  SessionOptions OnGpus(SessionOptions options = {}) const;

  gpu::Tally tally_;  // Of the test devices.
  std::vector<std::unique_ptr<gpu::Gpu>> gpus_;

 private:
  const Target target_;
};

// The labels of the steps and members that ran on the device.
std::vector<std::string> LabelsOn(int device, const Trace& trace);
int CountSteps(std::string_view op, const Trace& trace);

// Floats may differ by `share` of the largest. At 0 the bits must agree.
void ExpectClose(std::span<const Tensor> actual, std::span<const Tensor> expected,
                 std::span<const std::string> names, double share);

// These add tests to GoogleTest's registry, for the test device and for hardware.
void RegisterOpTests();
// One for each case under `folder`, as tools/bench/case.py writes them.
absl::Status RegisterWorkloadTests(const std::string& folder);

template <typename Test, typename Case>
void RegisterOnEachTarget(std::string_view suite, const std::string& name, const Case& given) {
  for (const Target target : {Target::kTestDevice, Target::kHardware}) {
    testing::RegisterTest(absl::StrCat(NameOf(target), "/", suite).c_str(), name.c_str(), nullptr,
                          nullptr, __FILE__, __LINE__,
                          [=]() -> GpuTest* { return new Test(target, given); });
  }
}

}  // namespace graphopt

#endif  // TESTS_GPU_FIXTURE_H_
