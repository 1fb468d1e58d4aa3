#include "executor/model.h"

#include "executor/gpu/gpu_model.h"
#include "graph/function.h"

namespace graphopt {

GpuModel& Model::OnGpu(int index) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<GpuModel>& model = on_gpus_[index];
  if (model == nullptr) model = std::make_shared<GpuModel>(*options.gpus[index], options.fast_math);
  return *model;
}

FunctionPlan* Model::SharedCall(const Node& call,
                                absl::FunctionRef<std::shared_ptr<FunctionPlan>()> make) {
  const std::string key = absl::StrCat(call.op().name, " ", Callee(call).name, " ", call.device);
  const std::scoped_lock lock(mutex_);
  for (auto [entry, end] = calls_.equal_range(key); entry != end; ++entry) {
    if (entry->second.first == call.attrs()) return entry->second.second.get();
  }
  return calls_.emplace(key, std::pair(call.attrs(), make()))->second.second.get();
}

}  // namespace graphopt
