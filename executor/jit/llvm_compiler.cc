#include "executor/jit/llvm_compiler.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "executor/jit/llvm_loop.h"
#include "graph/status_macros.h"
#include "kernels/instruction_set.h"

namespace graphopt {
namespace {

absl::Status StatusOf(llvm::Error error) {
  return absl::InternalError("LLVM: " + llvm::toString(std::move(error)));
}

int HostVectorBytes() {
  if (HostInstructionSet() == InstructionSet::kAvx512) return 64;
  return HostInstructionSet() == InstructionSet::kAvx2 ? 32 : 16;
}

class Compiler {
 public:
  absl::StatusOr<std::vector<std::shared_ptr<const LoopCode>>> Compile(
      std::span<const LoopNest* const> loops) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(in_use_, [](const auto& entry) { return entry.second.expired(); });
    std::map<std::string, Job> jobs;
    std::vector<Job*> job_of_loop;
    std::vector<Job*> to_compile;
    for (const LoopNest* loop : loops) {
      const auto [entry, is_new] = jobs.emplace(loop->Key(), Job{loop});
      Job& job = *job_of_loop.emplace_back(&entry->second);
      if (is_new) job.code = in_use_[entry->first].lock();
      if (is_new && job.code == nullptr) to_compile.push_back(&job);
    }
    if (!to_compile.empty()) RETURN_IF_ERROR(CompileModule(to_compile));
    for (const auto& [key, job] : jobs) in_use_[key] = job.code;
    std::vector<std::shared_ptr<const LoopCode>> codes;
    codes.reserve(loops.size());
    for (const Job* job : job_of_loop) codes.push_back(job->code);
    return codes;
  }

 private:
  struct Job {
    const LoopNest* loop;
    std::shared_ptr<const LoopCode> code;
    std::string symbol;
  };

  absl::Status StartJit() {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
    if (!host) return StatusOf(host.takeError());
    host->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
    auto jit = llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(*std::move(host)).create();
    if (!jit) return StatusOf(jit.takeError());
    jit_ = std::move(*jit);
    return absl::OkStatus();
  }

  // The emitter writes explicit vectors and hoists what it should, so no IR pass runs: they would
  // cost more time than the code generator.
  absl::StatusOr<llvm::orc::ThreadSafeModule> EmitModule(std::span<Job* const> jobs) {
    auto context = std::make_unique<llvm::LLVMContext>();
    context->setDiscardValueNames(true);
    auto module = std::make_unique<llvm::Module>("loops", *context);
    module->setDataLayout(jit_->getDataLayout());
    for (Job* job : jobs) {
      job->symbol = absl::StrCat("loop_", num_symbols_++);
      EmitLoop(*job->loop, job->symbol, HostVectorBytes(), *module);
    }
    std::string faults;
    if (llvm::raw_string_ostream stream(faults); llvm::verifyModule(*module, &stream)) {
      return absl::InternalError("LLVM: " + faults);
    }
    return llvm::orc::ThreadSafeModule(std::move(module), std::move(context));
  }

  absl::Status CompileModule(std::span<Job* const> jobs) {
    if (jit_ == nullptr) RETURN_IF_ERROR(StartJit());
    ASSIGN_OR_RETURN(llvm::orc::ThreadSafeModule module, EmitModule(jobs));
    const llvm::orc::ResourceTrackerSP tracker = jit_->getMainJITDylib().createResourceTracker();
    const std::shared_ptr<void> memory(
        nullptr, [tracker](void* /*none*/) { llvm::consumeError(tracker->remove()); });
    if (llvm::Error error = jit_->addIRModule(tracker, std::move(module))) {
      return StatusOf(std::move(error));
    }
    for (Job* job : jobs) {
      auto address = jit_->lookup(job->symbol);
      if (!address) return StatusOf(address.takeError());
      job->code = std::make_shared<LoopCode>(address->toPtr<LoopCode::Function>(), memory);
    }
    jit_->getExecutionSession().getSymbolStringPool()->clearDeadEntries();
    return absl::OkStatus();
  }

  std::mutex mutex_;
  std::unique_ptr<llvm::orc::LLJIT> jit_;
  std::map<std::string, std::weak_ptr<const LoopCode>> in_use_;  // By the loop's key.
  int64_t num_symbols_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::shared_ptr<const LoopCode>>> CompileWithLlvm(
    std::span<const LoopNest* const> loops) {
  static absl::NoDestructor<Compiler> compiler;
  return compiler->Compile(loops);
}

}  // namespace graphopt
