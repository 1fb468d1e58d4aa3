#ifndef EXECUTOR_JIT_LOOP_NEST_H_
#define EXECUTOR_JIT_LOOP_NEST_H_

// The loop IR: what one fused kernel computes, apart from any target. It visits the elements of a
// domain of rows. Rows are independent of each other, column sums aside, and a reduction folds one
// row, whose later elementwise work may use the result. An emitter chooses how to pass over them.

#include <algorithm>
#include <string>
#include <vector>

#include "graph/tensor.h"
#include "kernels/elementwise/scalar_program.h"

namespace graphopt {

// Elements of one of the kernel's inputs or outputs.
struct LoopAccess {
  bool varies_along_row() const { return strides.back() != 0; }

  int instruction = -1;  // The kInput that a load gives, or what a store writes.
  Dims strides;          // For each axis of the domain, in elements.
  int operand = 0;       // Which of the kernel's inputs, or outputs.
  int64_t offset = 0;
  // If a load's instruction has an operand, that is an i64 which adds so many elements for each 1.
  int64_t index_stride = 0;
  // A store that adds up the rows that meet at one place. Such rows must run in order, in one call.
  bool accumulates = false;
};

struct LoopReduction {
  int instruction = -1;  // The kInput that stands for the row's result.
  int folded = -1;       // The instruction whose values are folded.
  uint64_t identity = 0;
  ScalarProgram combiner;  // Of inputs 0 and 1. It is applied in any order.
  int combined = -1;       // The combiner's result.
};

struct LoopNest {
  int64_t rows() const { return ElementCount(domain) / columns(); }
  int64_t columns() const { return domain.back(); }
  bool accumulates() const { return std::ranges::any_of(stores, &LoopAccess::accumulates); }
  // The kFailIf instructions, which must run even if nothing uses their values.
  std::vector<int> Checks() const;
  // In order, the instructions that stores, reductions and checks need.
  std::vector<int> Needed() const;

  // Drops axes of size 1, and merges those that every access walks as one.
  void MergeAxes();
  // Equal for nests that compile to the same code. The first axis of rows may have any size.
  std::string Key() const;

  Dims domain;  // Not empty. The last axis runs along a row.
  ScalarProgram body;
  std::vector<LoopAccess> loads;
  std::vector<LoopAccess> stores;  // One for each output of the kernel.
  std::vector<LoopReduction> reductions;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_LOOP_NEST_H_
