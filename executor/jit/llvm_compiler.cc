#include "executor/jit/llvm_compiler.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <optional>

#include "absl/base/no_destructor.h"
#include "executor/cache_counters.h"
#include "executor/jit/disk_cache.h"
#include "executor/jit/llvm_loop.h"
#include "graph/status_macros.h"
#include "kernels/instruction_set.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"

namespace graphopt {
namespace {

absl::Status StatusOf(llvm::Error error) {
  return absl::InternalError("LLVM: " + llvm::toString(std::move(error)));
}

int HostVectorBytes() {
  if (HostInstructionSet() == InstructionSet::kAvx512) return 64;
  return HostInstructionSet() == InstructionSet::kAvx2 ? 32 : 16;
}

// Such code holds addresses of this process.
bool CallsFunctions(const LoopNest& loop) {
  return std::ranges::any_of(loop.Needed(), [&](int index) {
    return loop.body.instructions()[index].primitive == Primitive::kCall;
  });
}

// This processor, or the level of x86-64 that the process is limited to.
llvm::Expected<llvm::orc::JITTargetMachineBuilder> TargetFor(InstructionSet set) {
  auto target = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!target) return target;
  if (set != ProcessorInstructionSet()) {
    target->setCPU(set == InstructionSet::kAvx2 ? "x86-64-v3" : "x86-64").setFeatures("");
  }
  target->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  target->setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  return target;
}

std::string SymbolOf(size_t number) { return absl::StrCat("loop_", number); }

class Compiler {
 public:
  absl::StatusOr<std::vector<std::shared_ptr<const LoopCode>>> Compile(
      std::span<const LoopNest* const> loops) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(in_use_, [](const auto& entry) { return entry.second.expired(); });
    std::map<std::string, Job> jobs;
    std::vector<Job*> job_of_loop;
    std::array<std::vector<Job*>, 2> to_compile;  // Those that can be stored, and the others.
    for (const LoopNest* loop : loops) {
      const auto [entry, is_new] =
          jobs.emplace(absl::StrCat(HostVectorBytes(), " ", loop->Key()), Job{loop});
      Job& job = *job_of_loop.emplace_back(&entry->second);
      if (is_new) job.code = in_use_[entry->first].lock();
      if (is_new && job.code == nullptr) to_compile[CallsFunctions(*loop) ? 1 : 0].push_back(&job);
    }
    RETURN_IF_ERROR(CompileModule(to_compile[0], DiskCache::OfUser()));
    RETURN_IF_ERROR(CompileModule(to_compile[1], {"", 0}));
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
  };

  absl::Status StartJit() {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    auto jit = llvm::orc::LLJITBuilder().create();
    if (!jit) return StatusOf(jit.takeError());
    jit_ = std::move(*jit);
    return absl::OkStatus();
  }

  // The emitter writes explicit vectors and hoists what it should, so no IR pass runs: they would
  // cost more time than the code generator.
  static absl::StatusOr<std::string> ObjectFileOf(std::span<Job* const> jobs,
                                                  const DiskCache& cache) {
    auto target = TargetFor(HostInstructionSet());
    if (!target) return StatusOf(target.takeError());
    auto machine = target->createTargetMachine();
    if (!machine) return StatusOf(machine.takeError());
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    llvm::Module module("loops", context);
    module.setDataLayout((*machine)->createDataLayout());
    for (size_t i = 0; i < jobs.size(); ++i)
      EmitLoop(*jobs[i]->loop, SymbolOf(i), HostVectorBytes(), module);

    // The key is all that goes into the code generator, so no change of ours can meet a stale
    // entry.
    std::string key = absl::StrCat(LLVM_VERSION_STRING " ", target->getCPU(), " ",
                                   target->getFeatures().getString(), "\n");
    llvm::raw_string_ostream key_stream(key);
    llvm::WriteBitcodeToFile(module, key_stream);
    std::optional<std::string> stored = cache.Find(key);
    cache_counters.code.Count(stored.has_value());
    if (stored) return *std::move(stored);

    std::string faults;
    if (llvm::raw_string_ostream stream(faults); llvm::verifyModule(module, &stream)) {
      return absl::InternalError("LLVM: " + faults);
    }
    auto object = llvm::orc::SimpleCompiler(**machine)(module);
    if (!object) return StatusOf(object.takeError());
    cache.Store(key, (*object)->getBuffer());
    return (*object)->getBuffer().str();
  }

  absl::Status CompileModule(std::span<Job* const> jobs, const DiskCache& cache) {
    if (jobs.empty()) return absl::OkStatus();
    if (jit_ == nullptr) RETURN_IF_ERROR(StartJit());
    ASSIGN_OR_RETURN(const std::string object, ObjectFileOf(jobs, cache));
    auto library = jit_->createJITDylib(absl::StrCat("loops_", num_libraries_++));
    if (!library) return StatusOf(library.takeError());
    const std::shared_ptr<void> memory(&*library, [this](llvm::orc::JITDylib* unused) {
      llvm::consumeError(jit_->getExecutionSession().removeJITDylib(*unused));
    });
    if (llvm::Error error =
            jit_->addObjectFile(*library, llvm::MemoryBuffer::getMemBufferCopy(object))) {
      return StatusOf(std::move(error));
    }
    for (size_t i = 0; i < jobs.size(); ++i) {
      auto address = jit_->lookup(*library, SymbolOf(i));
      if (!address) return StatusOf(address.takeError());
      jobs[i]->code = std::make_shared<LoopCode>(address->toPtr<LoopCode::Function>(), memory);
    }
    jit_->getExecutionSession().getSymbolStringPool()->clearDeadEntries();
    return absl::OkStatus();
  }

  std::mutex mutex_;
  std::unique_ptr<llvm::orc::LLJIT> jit_;
  std::map<std::string, std::weak_ptr<const LoopCode>> in_use_;  // By the loop's key.
  int64_t num_libraries_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::shared_ptr<const LoopCode>>> CompileWithLlvm(
    std::span<const LoopNest* const> loops) {
  static absl::NoDestructor<Compiler> compiler;
  return compiler->Compile(loops);
}

}  // namespace graphopt
