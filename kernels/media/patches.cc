// ExtractImagePatches.

#include <cstring>

#include "graph/ops/images.h"
#include "graph/status_macros.h"
#include "kernels/media/families.h"

namespace graphopt::media {
namespace {

// Copies the pixels of `row` that the window at `x` covers, and zeros for those outside it.
void CopyPatchRow(const char* row, const WindowAxis& columns, int64_t x, int64_t bytes, char* to) {
  int64_t column = (x * columns.stride) - columns.pad_before;
  if (columns.dilation == 1 && column >= 0 && column + columns.size <= columns.input) {
    std::memcpy(to, row + (column * bytes), columns.size * bytes);
    return;
  }
  for (int64_t i = 0; i < columns.size; ++i, column += columns.dilation, to += bytes) {
    if (column >= 0 && column < columns.input) {
      std::memcpy(to, row + (column * bytes), bytes);
    } else {
      std::memset(to, 0, bytes);
    }
  }
}

// `bytes` are those of a pixel.
void CopyPatch(const char* image, const Window& window, int64_t y, int64_t x, int64_t bytes,
               char* to) {
  const WindowAxis& rows = window.axes[0];
  const WindowAxis& columns = window.axes[1];
  int64_t row = (y * rows.stride) - rows.pad_before;
  for (int64_t i = 0; i < rows.size; ++i, row += rows.dilation, to += columns.size * bytes) {
    if (row >= 0 && row < rows.input) {
      CopyPatchRow(image + (row * columns.input * bytes), columns, x, bytes, to);
    } else {
      std::memset(to, 0, columns.size * bytes);
    }
  }
}

absl::StatusOr<Kernel> PatchKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (!IsReal(dtype) && !IsComplex(dtype)) return setup.Unsupported(dtype);
  ASSIGN_OR_RETURN(const Window window, PatchWindow(setup.attrs(), setup.dims(0)));
  const int64_t batch = setup.dims(0)[0];
  const int64_t bytes = setup.dims(0)[3] * SizeOf(dtype);
  return Kernel{[=](const KernelCall& call) {
    const WindowAxis& rows = window.axes[0];
    const WindowAxis& columns = window.axes[1];
    const int64_t patch_bytes = rows.size * columns.size * bytes;
    const int64_t cost = columns.output * ((10 * rows.size) + (patch_bytes / 16));
    call.pool.ParallelFor(batch * rows.output, cost, [&](int64_t begin, int64_t end) {
      char* to = call.Output<char>() + (begin * columns.output * patch_bytes);
      for (int64_t row = begin; row < end; ++row) {
        const char* image =
            call.Input<char>(0) + (row / rows.output * rows.input * columns.input * bytes);
        for (int64_t x = 0; x < columns.output; ++x, to += patch_bytes) {
          CopyPatch(image, window, row % rows.output, x, bytes, to);
        }
      }
    });
    return absl::OkStatus();
  }};
}

}  // namespace

void AddPatchKernel(KernelRegistry& registry) {
  registry.emplace("ExtractImagePatches", PatchKernel);
}

}  // namespace graphopt::media
