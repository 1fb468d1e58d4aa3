#ifndef EXECUTOR_GPU_GPU_PROGRAM_H_
#define EXECUTOR_GPU_GPU_PROGRAM_H_

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/gpu/gpu_model.h"
#include "executor/jit/program.h"
#include "executor/jit/schedule.h"
#include "executor/region.h"

namespace graphopt {

// A cluster that is compiled for one GPU and one set of input shapes: launches over one arena.
class GpuProgram final : public Compiled {
 public:
  // As Compile for the host. `model` must outlive the result.
  static absl::StatusOr<std::shared_ptr<const GpuProgram>> Compile(const Region& cluster,
                                                                   std::span<const Operand> inputs,
                                                                   const Runtime& runtime,
                                                                   GpuModel& model);

  GpuProgram(std::vector<Operand> inputs, GpuModel& model)
      : model_(model), inputs_(std::move(inputs)), reads_(inputs_.size()) {}

  const Members& members() const override { return members_; }
  bool Accepts(std::span<const Tensor* const> inputs) const override;
  // Whether a launch reads the input, which then must be on the GPU.
  bool Reads(int input) const { return reads_[input]; }

  // Queues the work, and waits for it only if it has checks. A result that is an input or a
  // constant stays where that is. ABORTED if a check failed.
  absl::Status Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs) const;

 private:
  struct Launch {
    std::vector<Address> operands;
    std::shared_ptr<const GpuWork> work;
    LoadedKernel kernel;
    gpu::Routine* routine = nullptr;
    int scratch = -1;
  };

  // Where one run's memory is: the arena, the flag of failure, then the inputs and the results.
  using Places = std::vector<gpu::Pointer>;

  struct Replay {
    Places places;
    std::shared_ptr<gpu::Recording> recording;  // Null until the places come again.
  };

  absl::Status Prepare(Schedule& schedule);
  void PlanMemory(Schedule schedule);
  absl::Status UploadConstants() const;
  gpu::Pointer Locate(const Address& address, const Places& places) const;
  absl::Status LaunchAll(gpu::Stream& stream, const Places& places) const;
  // Null if the launches are to be made one by one.
  std::shared_ptr<gpu::Recording> FindRecording(const Places& places) const;
  absl::Status Queue(const Places& places) const;

  GpuModel& model_;
  const std::vector<Operand> inputs_;
  std::vector<bool> reads_;
  Members members_;
  std::vector<Memory> memories_;
  std::vector<View> results_;
  std::vector<size_t> result_bytes_;
  size_t arena_bytes_ = 0;
  std::set<int> read_constants_;
  bool can_fail_ = false;
  std::map<gpu::RoutineSpec, std::unique_ptr<gpu::Routine>> routines_;
  std::vector<Launch> launches_;

  // Constants go up in the first run, so that a want of memory is that run's error and not for
  // ever.
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<gpu::DeviceBuffer>> constant_blocks_;
  mutable std::vector<gpu::Pointer> constant_addresses_;  // By memory.
  mutable std::list<Replay> replays_;                     // The last used comes first.
  mutable bool can_capture_ = true;
};

}  // namespace graphopt

#endif  // EXECUTOR_GPU_GPU_PROGRAM_H_
