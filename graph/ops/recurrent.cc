// LSTM and GRU cells as single ops, and their gradients.

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// The inputs from `first` on must have these shapes.
absl::Status CheckShapes(const ShapeContext& ctx, int first, std::span<const Shape> shapes) {
  for (int input = first; const Shape& shape : shapes) {
    if (!Unify(ctx.shape(input), shape)) {
      return Invalid(ArgumentName(ctx, input), " must have the shape ", shape, ", but has ",
                     ctx.shape(input));
    }
    ++input;
  }
  return absl::OkStatus();
}

// The shapes of one cell's tensors.
struct Cell {
  // `x` has two axes, or three if its first is the time. `h_prev` is the index of that input.
  static absl::StatusOr<Cell> Of(const ShapeContext& ctx, const Shape& x, int h_prev) {
    ASSIGN_OR_RETURN(const Shape state, ctx.ShapeOfRank(h_prev, 2));
    Cell cell{.x = x, .state = {Unify(x[-2], state[0]).value_or(x[-2]), state[1]}, .result = x};
    cell.result[-2] = cell.state[0];
    cell.result[-1] = cell.state[1];
    ASSIGN_OR_RETURN(cell.joined, AddSizes(x[-1], state[1]));
    return cell;
  }

  Shape Gates(int count) const { return {state[0], state[1] * count}; }
  Shape Weights(int gates) const { return {joined, state[1] * gates}; }
  Shape Bias(int gates) const { return {state[1] * gates}; }

  Shape x;
  Shape state;
  Shape result;  // A state for each step.
  Dim joined;    // The width of x and the state side by side.
};

// Checks the inputs from `first` on as a cell's saved results and their gradients.
absl::Status CheckSavedResults(const ShapeContext& ctx, int first, const Cell& cell) {
  return CheckShapes(ctx, first, std::vector<Shape>(ctx.num_inputs() - first, cell.result));
}

absl::Status SetShapes(ShapeContext& ctx, const std::vector<Shape>& shapes) {
  for (int i = 0; i < ctx.num_outputs(); ++i) ctx.output(i).shape = shapes[i];
  return absl::OkStatus();
}

// Of x, cs_prev, h_prev, w, the three peepholes and b.
std::vector<Shape> LstmOperands(const Cell& cell) {
  const Shape peephole = cell.Bias(1);
  return {cell.x,   cell.state, cell.state, cell.Weights(4),
          peephole, peephole,   peephole,   cell.Bias(4)};
}

// The ops that run over time take the number of steps first.
absl::StatusOr<Cell> CheckLstm(const ShapeContext& ctx) {
  const int x_input = ctx.op().name.starts_with("Block") ? 1 : 0;
  if (x_input > 0) RETURN_IF_ERROR(ctx.ShapeOfRank(0, 0).status());
  ASSIGN_OR_RETURN(const Shape x, ctx.ShapeOfRank(x_input, 2 + x_input));
  ASSIGN_OR_RETURN(Cell cell, Cell::Of(ctx, x, x_input + 2));
  const std::vector<Shape> operands = LstmOperands(cell);
  RETURN_IF_ERROR(CheckShapes(ctx, x_input, operands));
  RETURN_IF_ERROR(CheckSavedResults(ctx, x_input + static_cast<int>(operands.size()), cell));
  return cell;
}

absl::Status LstmShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Cell cell, CheckLstm(ctx));
  return SetShapes(ctx, std::vector<Shape>(ctx.num_outputs(), cell.result));
}

absl::Status LstmCellGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Cell cell, CheckLstm(ctx));
  return SetShapes(ctx, {cell.state, cell.Gates(4), cell.Bias(1), cell.Bias(1), cell.Bias(1)});
}

absl::Status BlockLstmGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Cell cell, CheckLstm(ctx));
  std::vector<Shape> shapes = LstmOperands(cell);
  for (int input = 1; Shape& shape : shapes) shape = *Unify(ctx.shape(input++), shape);
  return SetShapes(ctx, shapes);
}

absl::StatusOr<Cell> CheckGru(const ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape x, ctx.ShapeOfRank(0, 2));
  ASSIGN_OR_RETURN(Cell cell, Cell::Of(ctx, x, 1));
  const std::vector<Shape> operands = {cell.x,          cell.state,   cell.Weights(2),
                                       cell.Weights(1), cell.Bias(2), cell.Bias(1)};
  RETURN_IF_ERROR(CheckShapes(ctx, 0, operands));
  RETURN_IF_ERROR(CheckSavedResults(ctx, static_cast<int>(operands.size()), cell));
  return cell;
}

absl::Status GruShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Cell cell, CheckGru(ctx));
  return SetShapes(ctx, std::vector<Shape>(ctx.num_outputs(), cell.state));
}

absl::Status GruGradShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Cell cell, CheckGru(ctx));
  return SetShapes(ctx, {cell.x, cell.state, cell.Gates(1), cell.Gates(2)});
}

}  // namespace

OpSpecs RecurrentOps() {
  using enum Trait;
  return {
      {"LSTMBlockCell", LstmShape, kCompilable},
      {"LSTMBlockCellGrad", LstmCellGradShape, kCompilable},
      {"BlockLSTM", LstmShape, kCompilable},
      {"BlockLSTMV2", LstmShape, kCompilable},
      {"BlockLSTMGrad", BlockLstmGradShape, kCompilable},
      {"BlockLSTMGradV2", BlockLstmGradShape, kCompilable},
      {"GRUBlockCell", GruShape, kCompilable},
      {"GRUBlockCellGrad", GruGradShape, kCompilable},
  };
}

}  // namespace graphopt
