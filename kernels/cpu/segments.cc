// Ops that fold or merge slices into the rows that indices name.

#include <vector>

#include "graph/status_macros.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

RowLayout RowsOfResult(const KernelSetup& setup) {
  return {setup.output_dtype(), ElementCount(std::span(setup.output_dims()).subspan(1))};
}

absl::StatusOr<Kernel> UnsortedSegments(const KernelSetup& setup, RowOp op) {
  const DType dtype = setup.dtype(0);
  const DType id_type = setup.dtype(1);
  const RowUpdate update = RowUpdateFor(dtype, op);
  if (update == nullptr) return setup.Unsupported(dtype);
  if (!IsRowIndex(id_type)) return setup.Unsupported(id_type);
  const RowLayout rows = RowsOfResult(setup);
  const int64_t segments = setup.output_dims()[0];
  const int64_t count = ElementCount(setup.dims(1));
  return Kernel{[=, start = StartOfFold(dtype, op)](const KernelCall& call) {
    FillRow(dtype, start.raw(), call.outputs[0], segments * rows.width());
    for (int64_t i = 0; i < count; ++i) {
      const int64_t id = IndexAt(id_type, call.inputs[1], i);
      if (id >= segments) return Invalid("segment id ", id, " is not in [0, ", segments, ")");
      if (id >= 0) update(rows.At(call.inputs[0], i), rows.At(call.outputs[0], id), rows.width());
    }
    return absl::OkStatus();
  }};
}

template <RowOp op>
absl::StatusOr<Kernel> UnsortedSegmentKernel(KernelSetup& setup) {
  return UnsortedSegments(setup, op);
}

// The shape rule has seen the indices. Rows that none names are zero.
absl::StatusOr<Kernel> StitchKernel(KernelSetup& setup) {
  const DType dtype = setup.output_dtype();
  const RowUpdate assign = RowUpdateFor(dtype, RowOp::kAssign);
  const RowLayout rows = RowsOfResult(setup);
  const int64_t total = ElementCount(setup.output_dims());
  const int parts = setup.num_inputs() / 2;
  std::vector<int64_t> counts(parts);
  for (int part = 0; part < parts; ++part) counts[part] = ElementCount(setup.dims(part));
  return Kernel{[=](const KernelCall& call) {
    ZeroRow(dtype, call.outputs[0], total);
    for (int part = 0; part < parts; ++part) {
      for (int64_t i = 0; i < counts[part]; ++i) {
        assign(rows.At(call.inputs[parts + part], i),
               rows.At(call.outputs[0], call.Input<int32_t>(part)[i]), rows.width());
      }
    }
    return absl::OkStatus();
  }};
}

}  // namespace

void AddSegmentKernels(KernelRegistry& registry) {
  registry.insert({
      {"UnsortedSegmentSum", UnsortedSegmentKernel<RowOp::kAdd>},
      {"UnsortedSegmentProd", UnsortedSegmentKernel<RowOp::kMul>},
      {"UnsortedSegmentMax", UnsortedSegmentKernel<RowOp::kMax>},
      {"UnsortedSegmentMin", UnsortedSegmentKernel<RowOp::kMin>},
      {"SegmentSumV2", UnsortedSegmentKernel<RowOp::kAdd>},
      {"SegmentProdV2", UnsortedSegmentKernel<RowOp::kMul>},
      {"SegmentMaxV2", UnsortedSegmentKernel<RowOp::kMax>},
      {"SegmentMinV2", UnsortedSegmentKernel<RowOp::kMin>},
      {"DynamicStitch", StitchKernel},
      {"ParallelDynamicStitch", StitchKernel},
  });
}

}  // namespace graphopt
