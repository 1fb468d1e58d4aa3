// Ops that make, read and assign variables.

#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "kernels/remote_buffer.h"
#include "kernels/state/kernels.h"
#include "kernels/state/slices.h"
#include "kernels/state/variable.h"

namespace graphopt {
namespace {

constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

// Finds a node's variable in the store. It looks in each run, as a Reset may have cleared it.
class SharedVariable {
 public:
  // Variables of different `form` are apart, even under one name.
  SharedVariable(const TensorKernelSetup& setup, std::string_view form)
      : store_(&setup.shared),
        container_(setup.attrs.String("container")),
        name_(setup.attrs.String("shared_name")) {
    if (container_.empty()) container_ = kDefaultContainer;
    if (name_.empty()) name_ = setup.node_name;
    key_ = absl::StrCat(form, " ", name_);
  }

  const std::string& name() const { return name_; }

  const Tensor& Handle(absl::FunctionRef<std::shared_ptr<Object>()> create) {
    std::shared_ptr<Object> object = store_->FindOrCreate(container_, key_, create);
    if (!handle_.valid() || handle_.raw() != object.get()) {
      handle_ = HandleOf(DType::kResource, std::move(object));
    }
    return handle_;
  }

 private:
  ResourceStore* store_;
  std::string container_;
  std::string name_;
  std::string key_;
  Tensor handle_;
};

absl::StatusOr<TensorKernel> VarHandleKernel(const TensorKernelSetup& setup) {
  if (setup.attrs.String("shared_name") == kAnonymousName) {
    return [&name = setup.node_name](const TensorCall& call) {
      call.outputs[0] = HandleOf(DType::kResource, std::make_shared<Variable>(name));
      return absl::OkStatus();
    };
  }
  return [shared = SharedVariable(setup, "resource")](const TensorCall& call) mutable {
    call.outputs[0] = shared.Handle([&] { return std::make_shared<Variable>(shared.name()); });
    return absl::OkStatus();
  };
}

std::shared_ptr<Variable> NewReferenceVariable(const std::string& name, DType dtype,
                                               const Shape& shape) {
  auto variable = std::make_shared<Variable>(name, dtype, shape);
  // In TensorFlow, one without elements needs no initializer.
  if (shape.fully_known() && shape.ElementCount().Is(0)) {
    const absl::StatusOr<Tensor> empty = Tensor::Allocate(dtype, shape.Sizes());
    if (empty.ok()) variable->Assign(*empty, /*keep_shape=*/false).IgnoreError();
  }
  return variable;
}

absl::StatusOr<TensorKernel> ReferenceVariableKernel(const TensorKernelSetup& setup) {
  const DType dtype = setup.attrs.Type("dtype");
  const auto& shape = setup.attrs.Get<Shape>("shape");
  return [shared = SharedVariable(setup, "reference"), dtype,
          shape](const TensorCall& call) mutable -> absl::Status {
    const Tensor& handle =
        shared.Handle([&] { return NewReferenceVariable(shared.name(), dtype, shape); });
    ASSIGN_OR_RETURN(const Variable* variable, VariableOf(handle));
    if (variable->fixed_dtype() != dtype) {
      return Invalid("variable \"", shared.name(), "\" exists already, with dtype ",
                     variable->fixed_dtype(), " instead of ", dtype);
    }
    call.outputs[0] = handle;
    return absl::OkStatus();
  };
}

absl::StatusOr<TensorKernel> TemporaryVariableKernel(const TensorKernelSetup& setup) {
  const auto& shape = setup.attrs.Get<Shape>("shape");
  if (!shape.fully_known()) return Invalid("shape ", shape, " is not fully known");
  return [&name = setup.node_name, dtype = setup.attrs.Type("dtype"),
          dims = shape.Sizes()](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(const Tensor zeros, Tensor::Allocate(dtype, dims));
    if (dtype != DType::kString) std::memset(zeros.raw(), 0, zeros.byte_size());
    auto variable = std::make_shared<Variable>(name, dtype);
    RETURN_IF_ERROR(variable->Assign(zeros, /*keep_shape=*/false));
    call.outputs[0] = HandleOf(DType::kResource, std::move(variable));
    return absl::OkStatus();
  };
}

// Result i is the value of variable i.
absl::StatusOr<TensorKernel> ReadKernel(const TensorKernelSetup& setup) {
  const ArgDef& results = setup.op.outputs[0];
  std::vector<DType> dtypes(results.Count(setup.attrs));
  if (setup.op.inputs[0].Count(setup.attrs) != std::ssize(dtypes)) {
    return Invalid("there must be one dtype for each variable");
  }
  for (int i = 0; i < std::ssize(dtypes); ++i) dtypes[i] = results.TypeOf(setup.attrs, i);
  return [dtypes](const TensorCall& call) -> absl::Status {
    for (int i = 0; i < std::ssize(dtypes); ++i) {
      ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(i)));
      const std::scoped_lock lock(variable->mutex());
      ASSIGN_OR_RETURN(const Tensor* value, variable->Value(dtypes[i]));
      call.outputs[i] = *value;
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<TensorKernel> AssignKernel(const TensorKernelSetup& setup) {
  return [keep_shape = setup.attrs.Bool("validate_shape")](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
    if (call.input(1).dtype() == DType::kResource) {
      return absl::UnimplementedError("a variable cannot hold a resource");
    }
    RETURN_IF_ERROR(variable->Assign(call.input(1), keep_shape));
    return ForwardReference(call);
  };
}

absl::StatusOr<TensorKernel> IsInitializedKernel(const TensorKernelSetup& /*setup*/) {
  return [no = Tensor::Scalar(false),
          yes = Tensor::Scalar(true)](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
    call.outputs[0] = variable->IsInitialized() ? yes : no;
    return absl::OkStatus();
  };
}

absl::StatusOr<TensorKernel> VariableShapeKernel(const TensorKernelSetup& setup) {
  const DType dtype = setup.attrs.Type("out_type");
  if (!IsIndex(dtype)) return Invalid("out_type must be i32 or i64, but is ", dtype);
  return [dtype](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
    ASSIGN_OR_RETURN(const Tensor value, variable->Read());
    call.outputs[0] = Tensor::OfIndices(dtype, {value.rank()}, value.dims());
    return absl::OkStatus();
  };
}

absl::StatusOr<TensorKernel> DestroyResourceKernel(const TensorKernelSetup& setup) {
  return [lenient = setup.attrs.Bool("ignore_lookup_error")](const TensorCall& call) {
    // Any other resource goes with its last handle.
    const absl::StatusOr<Variable*> variable = VariableOf(call.input(0));
    if (!variable.ok() || (*variable)->Destroy() || lenient) return absl::OkStatus();
    return absl::NotFoundError(
        absl::StrCat("variable \"", (*variable)->name(), "\" does not exist"));
  };
}

// No read copies, so there is nothing to turn off.
absl::StatusOr<TensorKernel> DisableCopyOnReadKernel(const TensorKernelSetup& /*setup*/) {
  return [](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
    return variable->Read().status();
  };
}

template <bool by_place>
absl::StatusOr<TensorKernel> GatherKernel(const TensorKernelSetup& setup) {
  return [dtype = setup.attrs.Type("dtype"),
          batch_dims = setup.attrs.Int("batch_dims")](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
    // Sharing the buffer instead would make a concurrent update copy the whole table.
    const std::scoped_lock lock(variable->mutex());
    ASSIGN_OR_RETURN(const Tensor* value, variable->Value(dtype));
    ASSIGN_OR_RETURN(const Tensor params, OnHost(*value));
    ASSIGN_OR_RETURN(const Slices slices,
                     by_place ? SlicesOfPlaces(params.dims(), call.input(1), /*skip_bad=*/false)
                              : SlicesOfRows(params.dims(), call.input(1), batch_dims));
    ASSIGN_OR_RETURN(call.outputs[0], GatherSlices(params, slices, call.pool));
    return absl::OkStatus();
  };
}

}  // namespace

void AddVariableKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"VarHandleOp", VarHandleKernel},
      {"Variable", ReferenceVariableKernel},
      {"VariableV2", ReferenceVariableKernel},
      {"TemporaryVariable", TemporaryVariableKernel},
      {"DestroyTemporaryVariable", ReadKernel},  // It goes with its last reference.
      {"ReadVariableOp", ReadKernel},
      {"_ReadVariablesOp", ReadKernel},
      {"Assign", AssignKernel},
      {"AssignVariableOp", AssignKernel},
      {"IsVariableInitialized", IsInitializedKernel},
      {"VarIsInitializedOp", IsInitializedKernel},
      {"VariableShape", VariableShapeKernel},
      {"DestroyResourceOp", DestroyResourceKernel},
      {"DisableCopyOnRead", DisableCopyOnReadKernel},
      {"ResourceGather", GatherKernel<false>},
      {"ResourceGatherNd", GatherKernel<true>},
  });
}

}  // namespace graphopt
