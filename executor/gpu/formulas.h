// The ops that a GPU does in its own way, each as a formula over terms. One function for each
// family adds its ops to the table.

#ifndef EXECUTOR_GPU_FORMULAS_H_
#define EXECUTOR_GPU_FORMULAS_H_

#include <span>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "executor/gpu/terms.h"

namespace graphopt {

// Gives the node's results, in any shapes with their elements and perhaps in wider dtypes. That of
// an update gives its variables' new values. With no terms it declines, and the CPU runs the op.
using FormulaWriter = Terms (*)(Formula&);

struct FormulaTable {
  absl::flat_hash_map<std::string_view, FormulaWriter> ops;
  absl::flat_hash_map<std::string_view, FormulaWriter> updates;
};

void AddReductionFormulas(FormulaTable& table);
void AddNormFormulas(FormulaTable& table);
void AddLayoutFormulas(FormulaTable& table);
void AddScatterFormulas(FormulaTable& table);
void AddProductFormulas(FormulaTable& table);
void AddWindowFormulas(FormulaTable& table);
void AddUpdateFormulas(FormulaTable& table);

// What several families use.

// Folds the axes, to sizes of 1, with AddV2, Mul, Maximum, Minimum, LogicalAnd or LogicalOr.
Term Fold(std::string_view op, Term x, const Dims& axes);
// The axes of `x` other than one.
Dims AxesBut(int axis, const Term& x);
// `background`, broadcast to `dims`, with `x` in the place of a slice.
Term Embed(const Term& x, std::span<const SliceAxis> place, const Term& background,
           const Dims& dims);
// `margins` has two sizes for each axis.
Term Pad(const Term& x, const Dims& margins, const Term& background);
// As BatchMatMulV2.
Term Multiply(const Term& a, const Term& b, const AttrMap& attrs = {});

}  // namespace graphopt

#endif  // EXECUTOR_GPU_FORMULAS_H_
