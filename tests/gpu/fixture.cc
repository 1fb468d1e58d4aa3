#include "tests/gpu/fixture.h"

#include <algorithm>
#include <utility>

#include "kernels/gpu/cuda/device.h"
#include "tools/verify/tolerance.h"

namespace graphopt {

std::string NameOf(Target target) {
  return target == Target::kHardware ? "Hardware" : "TestDevice";
}

void GpuTest::SetUp() {
  if (!is_on_hardware()) return AddTestDevice();
  auto devices = gpu::OpenCudaDevices();
  if (!devices.ok()) GTEST_SKIP() << devices.status().message();
  gpus_.push_back(gpu::Gpu::Open(std::move(devices->front()), 0).value());
}

void GpuTest::AddTestDevice(int64_t memory_bytes) {
  auto device = gpu::OpenTestDevice(tally_, memory_bytes);
  if (!device.ok()) GTEST_SKIP() << device.status().message();
  gpus_.push_back(gpu::Gpu::Open(*std::move(device), static_cast<int>(gpus_.size())).value());
}

SessionOptions GpuTest::OnGpus(SessionOptions options) const {
  for (const auto& gpu : gpus_) options.gpus.push_back(gpu.get());
  return options;
}

std::vector<std::string> LabelsOn(int device, const Trace& trace) {
  std::vector<std::string> labels;
  for (const StepRecord& step : trace) {
    if (step.device != device) continue;
    labels.push_back(step.label);
    for (const OpRecord& member : step.members) labels.push_back(member.label);
  }
  return labels;
}

int CountSteps(std::string_view op, const Trace& trace) {
  return static_cast<int>(std::ranges::count(trace, op, &StepRecord::op));
}

void ExpectClose(std::span<const Tensor> actual, std::span<const Tensor> expected,
                 std::span<const std::string> names, double share) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    double largest = 0;
    if (const auto difference = DifferenceBeyond({share}, actual[i], expected[i], largest))
      ADD_FAILURE() << names[i] << ": " << *difference;
  }
}

}  // namespace graphopt
