#ifndef EXECUTOR_MODEL_H_
#define EXECUTOR_MODEL_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "executor/jit/compile_queue.h"
#include "executor/session.h"
#include "kernels/constant_pool.h"
#include "kernels/kernel.h"
#include "kernels/resources.h"

namespace graphopt {

class FunctionPlan;
class GpuModel;

// What all plans of a session share.
class Model {
 public:
  Runtime runtime() const { return {ThreadPool::Shared(), constants.get()}; }

  bool has_gpus() const { return !options.gpus.empty(); }
  GpuModel& OnGpu(int index);

  // The one plan for all calls with this op, device and attrs. It lives as long as the model.
  FunctionPlan* SharedCall(const Node& call,
                           absl::FunctionRef<std::shared_ptr<FunctionPlan>()> make);

  SessionOptions options;  // Its `variables` is not null.
  ResourceStore node_state;
  std::shared_ptr<ConstantPool> constants = std::make_shared<ConstantPool>();
  CompileQueue compile_queue;

 private:
  std::mutex mutex_;
  std::map<int, std::shared_ptr<GpuModel>> on_gpus_;
  std::multimap<std::string, std::pair<AttrMap, std::shared_ptr<FunctionPlan>>> calls_;
};

}  // namespace graphopt

#endif  // EXECUTOR_MODEL_H_
