#include "executor/gpu/gpu_dialect.h"

#include <algorithm>

#include "absl/base/no_destructor.h"
#include "executor/gpu/cuda_scalars.h"
#include "executor/gpu/formulas.h"
#include "executor/jit/lowering.h"
#include "executor/jit/specialize.h"
#include "kernels/elementwise/definitions.h"
#include "kernels/state/update_rules.h"

namespace graphopt {
namespace {

const FormulaTable& Table() {
  static const absl::NoDestructor<FormulaTable> kTable([] {
    FormulaTable table;
    for (const auto add :
         {AddReductionFormulas, AddNormFormulas, AddLayoutFormulas, AddScatterFormulas,
          AddProductFormulas, AddWindowFormulas, AddUpdateFormulas}) {
      add(table);
    }
    return table;
  }());
  return *kTable;
}

// Formulas divide by the sizes of their operands, which are among the first three. Lists of axes
// may well be empty.
bool HasEmptyOperand(Formula& f) {
  for (int index = 0; index < std::min(f.num_inputs(), 3); ++index) {
    const Term input = f.input(index);
    if (input.size() == 0 && (index == 0 || !IsIndex(input.dtype()))) return true;
  }
  return false;
}

// Adds no op if it gives no terms.
Terms Write(FormulaWriter write, Formula& f, StaticGraph& graph) {
  const size_t num_ops = graph.ops.size();
  Terms terms = HasEmptyOperand(f) ? Terms() : write(f);
  if (f.has_empty_tensor()) terms.clear();
  if (terms.empty()) graph.ops.resize(num_ops);
  return terms;
}

// Some special functions are calls into the host's code.
bool HasCudaArithmetic(const Node& node) {
  ScalarProgram program;
  std::vector<Element> inputs(node.num_inputs());
  for (int i = 0; i < node.num_inputs(); ++i) {
    const DType dtype = node.input(i).dtype();
    if (!IsReal(dtype)) return false;
    inputs[i] = {program.Input(LaneType(dtype), i), dtype};
  }
  return DefineElementwise(program, node.op().name, node.attrs(), inputs).ok() &&
         CanEmitCuda(program);
}

int CountFormulaVariables(const OpDef& op) {
  return Table().updates.contains(op.name) ? update_rules::Roles(op).variables : 0;
}

}  // namespace

bool GpuDialect::Lower(const StaticOp& op, StaticGraph& graph) const {
  const auto found = Table().ops.find(op.node->op().name);
  Formula f(*op.node, op.inputs, op.outputs, graph, runtime_, fast_math_);
  if (found == Table().ops.end() || ElementCount(f.result_dims()) == 0) return false;
  const Terms terms = Write(found->second, f, graph);
  for (size_t port = 0; port < terms.size(); ++port) {
    const Term result = terms[port].As(graph.tensors[op.outputs[port]].dtype);
    graph.ops.push_back({OpKind::kReshape, op.node, {result.tensor()}, {op.outputs[port]}});
  }
  return !terms.empty();
}

int GpuDialect::CountUpdated(const Node& node) const { return CountFormulaVariables(node.op()); }

absl::StatusOr<std::vector<int>> GpuDialect::Update(const Node& node, std::span<const int> inputs,
                                                    StaticGraph& graph) const {
  Formula f(node, inputs, {}, graph, runtime_, fast_math_);
  const Terms terms = Write(Table().updates.at(node.op().name), f, graph);
  if (terms.empty())
    return node.Blame(absl::UnimplementedError("it has no GPU form for such inputs"));
  std::vector<int> values(terms.size());
  for (int i = 0; i < std::ssize(terms); ++i) values[i] = terms[i].As(f.input(i).dtype()).tensor();
  return values;
}

bool CanCompileForGpu(const Node& node) {
  const OpDef& op = node.op();
  if (Table().ops.contains(op.name) || CountUpdatedOnGpu(node) > 0) return true;
  return HasElementwiseDefinition(op.name) ? HasCudaArithmetic(node) : HasLowering(op);
}

int CountUpdatedOnGpu(const Node& node) {
  return IsUpdate(node) ? 1 : CountFormulaVariables(node.op());
}

}  // namespace graphopt
