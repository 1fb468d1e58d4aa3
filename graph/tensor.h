#ifndef GRAPH_TENSOR_H_
#define GRAPH_TENSOR_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "graph/dtype.h"

namespace graphopt {

// The sizes of a real tensor, outermost first.
using Dims = absl::InlinedVector<int64_t, 6>;

inline constexpr int kMaxRank = 254;  // As in TensorFlow.

// The product of sizes that are known not to overflow.
int64_t ElementCount(std::span<const int64_t> dims);
// How many parts of that size it takes to cover `whole`.
inline int64_t CeilDiv(int64_t whole, int64_t part) { return (whole + part - 1) / part; }
// Counts `axis` from the first if it is negative.
inline int FromFirstAxis(int64_t axis, size_t rank) {
  return static_cast<int>(axis < 0 ? axis + static_cast<int64_t>(rank) : axis);
}
// The element strides of a row-major tensor.
Dims DenseStrides(std::span<const int64_t> dims);
// The bytes of such a tensor, or why there can be none: a negative size, a limit, the dtype.
absl::StatusOr<size_t> CheckedByteSize(DType dtype, std::span<const int64_t> dims);
// "f32[2,3]".
std::string Describe(DType dtype, std::span<const int64_t> dims);

// Memory that tensors share.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;

  // Uninitialized, aligned memory.
  static absl::StatusOr<std::shared_ptr<Buffer>> Allocate(size_t bytes);

  // Memory from elsewhere, aligned for its elements, which lives until `release` is called.
  Buffer(void* data, size_t size, std::function<void()> release)
      : data_(data), size_(size), release_(std::move(release)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  void* data() const { return data_; }
  size_t size() const { return size_; }
  // Whether it came from Allocate, so that its last holder may put it to another use.
  bool reusable() const { return !release_; }

 private:
  void* data_;
  size_t size_;
  std::function<void()> release_;
};

// A dense row-major array. Copies share the elements, which only their producer writes.
class Tensor {
 public:
  Tensor() = default;  // No tensor at all.
  Tensor(DType dtype, Dims dims, std::shared_ptr<Buffer> buffer)
      : dtype_(dtype), dims_(std::move(dims)), buffer_(std::move(buffer)) {}

  // Numbers are uninitialized and strings empty.
  static absl::StatusOr<Tensor> Allocate(DType dtype, Dims dims);
  // Takes over raw elements without copying them. Their size must be exact. Not for strings.
  static absl::StatusOr<Tensor> FromBytes(DType dtype, Dims dims, std::string bytes);

  // For tensors whose sizes are known to be right, and that are small or mirror what is in memory
  // already. No limit refuses these.
  static Tensor AllocateSmall(DType dtype, Dims dims);
  // `values` has one item per element.
  template <typename T>
  static Tensor Of(Dims dims, const std::vector<T>& values) {
    Tensor tensor = AllocateSmall(kDTypeOf<T>, std::move(dims));
    std::copy_n(values.begin(), std::min<int64_t>(values.size(), tensor.size()), tensor.data<T>());
    return tensor;
  }
  template <typename T>
  static Tensor Scalar(T value) {
    return Of<T>({}, {std::move(value)});
  }
  // An int32 or int64 tensor.
  static Tensor OfIndices(DType dtype, Dims dims, std::span<const int64_t> values);
  // A scalar of any real dtype.
  static Tensor ScalarOf(DType dtype, double value);

  bool valid() const { return buffer_ != nullptr; }
  DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  int rank() const { return static_cast<int>(dims_.size()); }
  int64_t size() const { return ElementCount(dims_); }
  size_t byte_size() const { return size() * SizeOf(dtype_); }
  const std::shared_ptr<Buffer>& buffer() const { return buffer_; }
  // Leaves no tensor.
  std::shared_ptr<Buffer> TakeBuffer() { return std::move(buffer_); }

  void* raw() const { return buffer_->data(); }
  template <typename T>
  T* data() const {
    return static_cast<T*>(raw());
  }
  template <typename T>
  std::span<T> flat() const {
    return {data<T>(), static_cast<size_t>(size())};
  }

  // One element of a real dtype.
  double DoubleAt(int64_t index) const;
  // All elements of an integer dtype.
  Dims Integers() const;

  // The same elements under sizes with the same product.
  Tensor Reshaped(Dims dims) const { return {dtype_, std::move(dims), buffer_}; }

  // Equal dtype, sizes and bits, so NaN equals itself and 0 differs from -0.
  bool SameBits(const Tensor& other) const;
  // Agrees with SameBits. It samples a large tensor, so it takes constant time.
  size_t Hash() const;

  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Tensor& tensor) {
    sink.Append(Describe(tensor.dtype_, tensor.dims_));
  }

 private:
  DType dtype_ = DType::kUnknown;
  Dims dims_;
  std::shared_ptr<Buffer> buffer_;
};

}  // namespace graphopt

#endif  // GRAPH_TENSOR_H_
