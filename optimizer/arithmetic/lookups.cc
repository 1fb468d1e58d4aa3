// Gathers and segment reductions, as embeddings use them.

#include <string_view>
#include <vector>

#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

Outcome RemoveIndexCast(const Match& m, Patch& patch) {
  const Node& node = m.root();
  std::vector<Value> inputs(node.inputs().begin(), node.inputs().end());
  for (int i = 1; i < node.num_inputs(); ++i) {
    const std::string_view name = node.op().InputName(node.attrs(), i);
    const Node& cast = *inputs[i].node;
    const bool widens = cast.Is("Cast") && cast.input(0).dtype() == DType::kInt32 &&
                        inputs[i].dtype() == DType::kInt64;
    if ((name != "indices" && name != "segment_ids") || !widens) continue;
    if (patch.LookThrough(inputs[i], "Cast") != nullptr) inputs[i] = cast.input(0);
  }
  if (patch.inner_nodes().empty()) return kNoMatch;
  return patch.EmitLike(node, inputs);
}

// SparseSegmentSum(Gather(table, unique.y), unique.idx, segments).
Outcome SimplifyEmbeddingLookup(const Match& m, Patch& patch) {
  const Node& gather = *m[kInner].node;
  Node& unique = *m[kOther].node;
  if (m[kY] != unique.output(1)) return Decline{"its indices are not those of the Unique"};
  const bool takes_rows = gather.num_inputs() == 2 || (gather.attrs().Int("batch_dims") == 0 &&
                                                       IntegersOf(gather.input(2)) == Dims{0});
  if (!takes_rows) return Decline{"it may not gather rows"};
  std::vector<Value> inputs(m.root().inputs().begin(), m.root().inputs().end());
  inputs[0] = m[kX];
  inputs[1] = m[kZ];
  return patch.EmitLike(m.root(), inputs);
}

OpSet SparseReductions() { return {"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"}; }

OpSet Indexed() {
  return {"Gather",           "GatherV2",          "SegmentSum",        "SegmentMean",
          "SegmentMax",       "SegmentMin",        "SegmentProd",       "UnsortedSegmentSum",
          "SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"};
}

}  // namespace

Rules LookupRules() {
  using enum Numerics;
  return {
      {"RemoveIndexCast", kExact,
       "A gather or a segment reduction takes int32 indices without their Cast to int64.",
       Op(Indexed()), RemoveIndexCast},
      {"SimplifyEmbeddingLookup", kExact,
       "A sparse segment reduction reads the table itself, not the unique rows gathered from it.",
       Op(SparseReductions(),
          {Op({"Gather", "GatherV2"}, {kX, Op("Unique", {kZ}).As(kOther)}).As(kInner), kY}),
       SimplifyEmbeddingLookup},
  };
}

}  // namespace graphopt
