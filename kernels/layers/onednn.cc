#include "kernels/layers/onednn.h"

#include <oneapi/dnnl/dnnl_debug.h>

#include <atomic>
#include <limits>
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <optional>

#include "absl/base/no_destructor.h"
#include "graph/status_macros.h"
#include "kernels/constant_pool.h"

namespace graphopt {
namespace {

using dnnl::memory;

class PoolAdapter final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  int get_num_threads() const override { return pool->size(); }
  bool get_in_parallel() const override { return ThreadPool::InTask(); }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}
  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    pool->RunTasks(count, [&](int index) { task(index, count); });
  }

  ThreadPool* pool = nullptr;
};

// A stream may serve one thread only.
dnnl_stream_t StreamOn(ThreadPool& pool) {
  thread_local PoolAdapter adapter;
  adapter.pool = &pool;
  thread_local const dnnl::stream stream =
      dnnl::threadpool_interop::make_stream(CpuEngine(), &adapter);
  return stream.get();
}

struct Argument {
  int id;
  memory::desc layout;
};

// A primitive that several threads can run at once on memory of their own.
class Primitive {
 public:
  Primitive(const dnnl::primitive_desc_base& description, std::vector<Argument> arguments)
      : primitive_(description.get()), arguments_(std::move(arguments)) {}
  Primitive(const Primitive&) = delete;
  Primitive& operator=(const Primitive&) = delete;
  ~Primitive() { delete idle_.load(); }

  // `data` has a pointer for each argument.
  absl::Status Run(std::span<const void* const> data, ThreadPool& pool) const {
    std::unique_ptr<Handles> handles(idle_.exchange(nullptr));
    if (handles == nullptr) handles = NewHandles();
    for (size_t i = 0; i < arguments_.size(); ++i) {
      handles->memories[i].set_data_handle(const_cast<void*>(data[i]));
    }
    const dnnl_status_t status =
        dnnl_primitive_execute(primitive_.get(), StreamOn(pool),
                               static_cast<int>(handles->bound.size()), handles->bound.data());
    delete idle_.exchange(handles.release());
    if (status == dnnl_success) return absl::OkStatus();
    return absl::InternalError(absl::StrCat("oneDNN: ", dnnl_status2str(status)));
  }

 private:
  // Making these costs more than a small product, so one set is kept between calls.
  struct Handles {
    std::vector<memory> memories;
    std::vector<dnnl_exec_arg_t> bound;
  };

  std::unique_ptr<Handles> NewHandles() const {
    auto handles = std::make_unique<Handles>();
    for (const Argument& argument : arguments_) {
      handles->memories.emplace_back(argument.layout, CpuEngine(), nullptr);
      handles->bound.push_back({argument.id, handles->memories.back().get()});
    }
    return handles;
  }

  dnnl::primitive primitive_;
  std::vector<Argument> arguments_;
  mutable std::atomic<Handles*> idle_ = nullptr;
};

std::unique_ptr<Primitive> MakeReorder(const memory::desc& from, const memory::desc& to) {
  const dnnl::reorder::primitive_desc description(CpuEngine(), from, CpuEngine(), to);
  return std::make_unique<Primitive>(
      description, std::vector<Argument>{{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

std::string KeyOf(memory::desc layout) {
  const std::vector<uint8_t> blob = layout.get_blob();
  return {blob.begin(), blob.end()};
}

absl::StatusOr<Tensor> Pack(const Tensor& weights, const memory::desc& from, const memory::desc& to,
                            const Runtime& runtime) {
  auto pack = [&]() -> absl::StatusOr<Tensor> {
    ASSIGN_OR_RETURN(Tensor packed,
                     Tensor::Allocate(DType::kUInt8, {static_cast<int64_t>(to.get_size())}));
    const std::array<const void*, 2> data = {weights.raw(), packed.raw()};
    RETURN_IF_ERROR(MakeReorder(from, to)->Run(data, runtime.pool));
    return packed;
  };
  return runtime.constants->Derive(weights, KeyOf(from) + KeyOf(to), pack);
}

// Source, weights, bias, residual, result, scratch.
constexpr int kMostArguments = 6;

std::vector<Argument> ForwardArguments(const dnnl::primitive_desc& description, Ending ending) {
  std::vector<Argument> arguments = {{DNNL_ARG_SRC, description.src_desc(0)},
                                     {DNNL_ARG_WEIGHTS, description.weights_desc(0)}};
  if (ending.bias) arguments.push_back({DNNL_ARG_BIAS, description.weights_desc(1)});
  if (ending.residual) {
    arguments.push_back(
        {DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, description.dst_desc(0)});
  }
  arguments.push_back({DNNL_ARG_DST, description.dst_desc(0)});
  return arguments;
}

std::vector<Argument> ArgumentsOf(const dnnl::primitive_desc& description,
                                  const LayerOperands& operands) {
  std::vector<Argument> arguments;
  if (operands.pass == LayerPass::kForward) {
    arguments = ForwardArguments(description, operands.ending);
  } else if (operands.pass == LayerPass::kInputGradient) {
    arguments = {{DNNL_ARG_DIFF_DST, description.diff_dst_desc(0)},
                 {DNNL_ARG_WEIGHTS, description.weights_desc(0)},
                 {DNNL_ARG_DIFF_SRC, description.diff_src_desc(0)}};
  } else {
    arguments = {{DNNL_ARG_DIFF_DST, description.diff_dst_desc(0)},
                 {DNNL_ARG_SRC, description.src_desc(0)},
                 {DNNL_ARG_DIFF_WEIGHTS, description.diff_weights_desc(0)}};
  }
  if (description.scratchpad_desc().get_size() > 0) {
    arguments.push_back({DNNL_ARG_SCRATCHPAD, description.scratchpad_desc()});
  }
  return arguments;
}

struct Layer {
  absl::Status Run(const KernelCall& call) const {
    std::array<const void*, kMostArguments> data{};
    auto* next = std::ranges::copy(call.inputs, data.begin()).out;
    *next++ = unpack != nullptr ? call.scratch : call.outputs[0];
    *next = static_cast<char*>(call.scratch) + repacked_bytes;
    if (packed.valid()) data[1] = packed.raw();
    if (repack != nullptr) {
      data[1] = call.scratch;
      RETURN_IF_ERROR(repack->Run(std::array{call.inputs[1], data[1]}, call.pool));
    }
    RETURN_IF_ERROR(primitive->Run(data, call.pool));
    if (unpack == nullptr) return absl::OkStatus();
    return unpack->Run(std::array<const void*, 2>{call.scratch, call.outputs[0]}, call.pool);
  }

  std::unique_ptr<Primitive> primitive;
  Tensor packed;
  std::unique_ptr<Primitive> repack;  // Writes to the front of the scratch memory.
  std::unique_ptr<Primitive> unpack;  // Reads the weights' gradient from there.
  size_t repacked_bytes = 0;
};

absl::StatusOr<Kernel> Assemble(const dnnl::primitive_desc& description,
                                const LayerOperands& operands, const Runtime& runtime) {
  auto layer = std::make_shared<Layer>();
  layer->primitive = std::make_unique<Primitive>(description, ArgumentsOf(description, operands));
  const bool gives_weights = operands.pass == LayerPass::kWeightGradient;
  const memory::desc wanted =
      gives_weights ? description.diff_weights_desc(0) : description.weights_desc(0);
  if (wanted != operands.given_weights) {
    if (operands.constant_weights != nullptr && runtime.constants != nullptr) {
      ASSIGN_OR_RETURN(layer->packed,
                       Pack(*operands.constant_weights, operands.given_weights, wanted, runtime));
    } else if (gives_weights) {
      layer->unpack = MakeReorder(wanted, operands.given_weights);
      layer->repacked_bytes = AlignedSize(wanted.get_size());
    } else {
      layer->repack = MakeReorder(operands.given_weights, wanted);
      layer->repacked_bytes = AlignedSize(wanted.get_size());
    }
  }
  return Kernel{.run = [layer](const KernelCall& call) { return layer->Run(call); },
                .scratch_bytes = layer->repacked_bytes + description.scratchpad_desc().get_size()};
}

}  // namespace

const dnnl::engine& CpuEngine() {
  static const absl::NoDestructor<dnnl::engine> kEngine(dnnl::engine::kind::cpu, 0);
  return *kEngine;
}

memory::desc StridedFloats(const Dims& dims, const Dims& strides) {
  return {memory::dims(dims.begin(), dims.end()), memory::data_type::f32,
          memory::dims(strides.begin(), strides.end())};
}

memory::desc AnyFloats(const Dims& dims) {
  return {memory::dims(dims.begin(), dims.end()), memory::data_type::f32, memory::format_tag::any};
}

dnnl::primitive_attr AttributesFor(Ending ending, const memory::desc& result) {
  dnnl::post_ops steps;
  if (ending.residual) steps.append_binary(dnnl::algorithm::binary_add, result);
  if (ending.activation != Activation::kNone) {
    // Not eltwise_relu, which multiplies by 0 on older processors and so gives -0.
    const bool bounded = ending.activation == Activation::kRelu6;
    steps.append_eltwise(dnnl::algorithm::eltwise_clip, 0,
                         bounded ? 6 : std::numeric_limits<float>::infinity());
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

absl::StatusOr<Kernel> MakeLayerKernel(
    const Runtime& runtime,
    absl::FunctionRef<absl::StatusOr<std::pair<dnnl::primitive_desc, LayerOperands>>()> describe) {
  try {
    // A primitive divides its work when it is made, for as many threads as this says.
    dnnl_threadpool_interop_set_max_concurrency(runtime.pool.size());
    ASSIGN_OR_RETURN(const auto described, describe());
    return Assemble(described.first, described.second, runtime);
  } catch (const dnnl::error& error) {
    return absl::UnimplementedError(absl::StrCat("oneDNN: ", error.what()));
  }
}

}  // namespace graphopt
