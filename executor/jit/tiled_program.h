#ifndef EXECUTOR_JIT_TILED_PROGRAM_H_
#define EXECUTOR_JIT_TILED_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "executor/jit/batch.h"
#include "executor/jit/fixed_program.h"
#include "executor/jit/program.h"

namespace graphopt {

// How to cut up a batch of independent items.
class BatchTiling {
 public:
  BatchTiling(const ItemFacts& item, int threads);

  // How many threads each take a share of the batch. If one does, all share each of its calls.
  int SharesOf(int64_t batch) const;

  // The sizes of tile that make up such a batch, or any for kAnyBatch. The largest comes first.
  std::vector<int64_t> TilesFor(int64_t batch) const;
  // Whether `items` are done sooner in one tile of a larger `size` than in one for each of their
  // binary digits.
  bool PadsTo(int64_t size, int64_t items) const;

 private:
  int threads_;
  int64_t least_share_;
  int64_t tile_;
  int64_t items_in_fetch_;  // What reading the weights from memory costs. 0 if they stay cached.
};

// Runs a batch tile by tile, each through a whole program for its size. A tile's tensors stay in
// the cache, threads meet once, and a few programs serve all sizes of batch.
class TiledProgram final : public Program {
 public:
  struct Tile {
    int64_t size;
    std::unique_ptr<const FixedProgram> program;
  };

  // `batch` may be kAnyBatch, and `tiles` are those that the tiling asks for.
  TiledProgram(std::vector<Operand> open_inputs, int64_t batch, const ItemFacts& item,
               std::vector<Tile> tiles, ThreadPool& pool);

  const Members& members() const override { return tiles_.front().program->members(); }
  bool Accepts(std::span<const Tensor* const> inputs) const override;
  bool Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs, BufferPool& buffers,
           Workspace& workspace) const override;

 private:
  bool RunItems(int64_t begin, int64_t end, std::span<const Tensor* const> inputs,
                std::span<const Tensor> outputs, void* arena, std::span<Binding> bindings) const;
  bool RunPadded(const Tile& tile, int64_t items, std::span<void* const> results, void* arena,
                 Binding& binding) const;

  std::vector<Operand> open_inputs_;
  int64_t batch_;
  std::vector<Operand> item_outputs_;
  BatchTiling tiling_;
  std::vector<Tile> tiles_;
  // Of one item. 0 for an input that all share.
  std::vector<size_t> input_bytes_;
  std::vector<size_t> output_bytes_;
  size_t arena_bytes_ = 0;
  ThreadPool& pool_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_TILED_PROGRAM_H_
