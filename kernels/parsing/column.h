#ifndef KERNELS_PARSING_COLUMN_H_
#define KERNELS_PARSING_COLUMN_H_

// Turns what a batch of records holds under one key into sparse, dense or ragged results.

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "graph/ops/examples.h"
#include "kernels/parsing/records.h"

namespace graphopt::parsing {

struct Column {
  int64_t records() const { return std::ssize(starts) - 1; }
  std::span<const Feature> CellsOf(int64_t record) const {
    return std::span(cells).subspan(starts[record], starts[record + 1] - starts[record]);
  }
  // "record 3", or with its name: "record 3 (train-17)".
  std::string Describe(int64_t record) const;

  bool is_batch;                       // Otherwise the results have no axis for the one record.
  bool has_steps;                      // Otherwise each record has one cell.
  std::span<const std::string> names;  // Of the records, or empty.
  std::vector<Feature> cells;
  Dims starts = {0};  // Of each record's cells, and the end of the last.
};

absl::Status WriteSparse(const Column& column, const SparseFeature& feature,
                         std::span<Tensor> results);
absl::Status WriteRagged(const Column& column, const RaggedFeature& feature,
                         std::span<Tensor> results);
// `fallback` stands for a missing feature of fixed shape, and pads one of any length.
absl::Status WriteDense(const Column& column, const DenseFeature& feature, const Tensor& fallback,
                        std::span<Tensor> results);
// Pads with zeros to the greatest number of steps.
absl::Status WriteDenseSteps(const Column& column, const DenseFeature& feature,
                             std::span<Tensor> results);

}  // namespace graphopt::parsing

#endif  // KERNELS_PARSING_COLUMN_H_
