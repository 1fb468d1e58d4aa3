#include "graph/tensor.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "absl/hash/hash.h"
#include "absl/strings/str_join.h"
#include "graph/limits.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

// For bytes that StepMemory has counted.
absl::StatusOr<std::shared_ptr<Buffer>> AllocateCounted(size_t bytes) {
  // Huge pages save most of the cost of first touching a large buffer, and TLB misses after that.
  const bool huge = bytes >= kHugePage;
  const size_t alignment = huge ? kHugePage : Buffer::kAlignment;
  void* data = nullptr;
  if (posix_memalign(&data, alignment, std::max<size_t>(bytes, 1)) != 0) {
    StepMemory::GiveBack(bytes);
    return absl::ResourceExhaustedError(absl::StrCat("out of memory for ", bytes, " bytes"));
  }
  if (huge) madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return std::make_shared<Buffer>(data, bytes, nullptr);
}

Tensor TensorIn(std::shared_ptr<Buffer> memory, DType dtype, Dims dims) {
  if (dtype != DType::kString) return {dtype, std::move(dims), std::move(memory)};
  auto* strings = static_cast<std::string*>(memory->data());
  const int64_t count = ElementCount(dims);
  std::uninitialized_default_construct_n(strings, count);
  auto release = [memory, strings, count] { std::destroy_n(strings, count); };
  return {dtype, std::move(dims), std::make_shared<Buffer>(strings, memory->size(), release)};
}

}  // namespace

int64_t ElementCount(std::span<const int64_t> dims) {
  uint64_t count = 1;
  for (const int64_t size : dims) count *= size;
  return static_cast<int64_t>(count);
}

Dims DenseStrides(std::span<const int64_t> dims) {
  Dims strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * dims[axis - 1];
  }
  return strides;
}

std::string Describe(DType dtype, std::span<const int64_t> dims) {
  return absl::StrCat(dtype, "[", absl::StrJoin(dims, ","), "]");
}

absl::StatusOr<size_t> CheckedByteSize(DType dtype, std::span<const int64_t> dims) {
  auto bytes = static_cast<int64_t>(SizeOf(dtype));
  if (bytes == 0) {
    return absl::UnimplementedError(absl::StrCat("tensors of ", dtype, " are not supported"));
  }
  if (dims.size() > kMaxRank) return Invalid("rank ", dims.size(), " is over ", kMaxRank);
  bool empty = false;
  bool overflow = false;  // Of an empty tensor too, whose strides must fit.
  for (const int64_t size : dims) {
    if (size < 0) return Invalid(Describe(dtype, dims), " has a negative size");
    empty |= size == 0;
    overflow |= __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes);
  }
  if (overflow || (!empty && bytes > limits::tensor_bytes.value)) {
    return limits::tensor_bytes.Refuse(Describe(dtype, dims));
  }
  return empty ? 0 : bytes;
}

absl::StatusOr<std::shared_ptr<Buffer>> Buffer::Allocate(size_t bytes) {
  RETURN_IF_ERROR(StepMemory::Take(bytes));
  return AllocateCounted(bytes);
}

Buffer::~Buffer() {
  if (release_) {
    release_();
  } else {
    std::free(data_);
    StepMemory::GiveBack(size_);
  }
}

absl::StatusOr<Tensor> Tensor::Allocate(DType dtype, Dims dims) {
  ASSIGN_OR_RETURN(const size_t bytes, CheckedByteSize(dtype, dims));
  ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer, Buffer::Allocate(bytes));
  return TensorIn(std::move(buffer), dtype, std::move(dims));
}

Tensor Tensor::AllocateSmall(DType dtype, Dims dims) {
  const size_t bytes = ElementCount(dims) * SizeOf(dtype);
  StepMemory::TakeAnyway(bytes);
  return TensorIn(AllocateCounted(bytes).value(), dtype, std::move(dims));
}

absl::StatusOr<Tensor> Tensor::FromBytes(DType dtype, Dims dims, std::string bytes) {
  ASSIGN_OR_RETURN(const size_t size, CheckedByteSize(dtype, dims));
  if (dtype == DType::kString) return Invalid("strings have no raw form");
  if (size != bytes.size()) {
    return Invalid(Describe(dtype, dims), " needs ", size, " bytes, but has ", bytes.size());
  }
  auto owner = std::make_shared<std::string>(std::move(bytes));
  return Tensor(dtype, std::move(dims), std::make_shared<Buffer>(owner->data(), size, [owner] {}));
}

Tensor Tensor::OfIndices(DType dtype, Dims dims, std::span<const int64_t> values) {
  if (dtype == DType::kInt64) return Of<int64_t>(std::move(dims), {values.begin(), values.end()});
  return Of<int32_t>(std::move(dims), {values.begin(), values.end()});
}

Tensor Tensor::ScalarOf(DType dtype, double value) {
  Tensor scalar;
  VisitReal(dtype, [&]<typename T>() { scalar = Scalar(T(static_cast<Computed<T>>(value))); });
  return scalar;
}

double Tensor::DoubleAt(int64_t index) const {
  double value = 0;
  VisitReal(dtype_, [&]<typename T>() {
    value = static_cast<double>(static_cast<Computed<T>>(data<T>()[index]));
  });
  return value;
}

Dims Tensor::Integers() const {
  Dims values;
  VisitAmong<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(
      dtype_, [&]<typename T>() { values.assign(data<T>(), data<T>() + size()); });
  return values;
}

bool Tensor::SameBits(const Tensor& other) const {
  if (dtype_ != other.dtype_ || dims_ != other.dims_) return false;
  if (buffer_ == other.buffer_) return true;
  if (dtype_ == DType::kString) {
    return std::ranges::equal(flat<std::string>(), other.flat<std::string>());
  }
  return std::memcmp(raw(), other.raw(), byte_size()) == 0;
}

size_t Tensor::Hash() const {
  constexpr size_t kSamples = 16;
  constexpr size_t kSampleBytes = 256;
  size_t hash = absl::HashOf(dtype_, dims_);
  if (!valid()) return hash;
  if (dtype_ == DType::kString) {
    const auto strings = flat<std::string>();
    for (size_t i = 0; i < strings.size(); i += (strings.size() / kSamples) + 1) {
      hash = absl::HashOf(hash, strings[i]);
    }
    return hash;
  }
  const std::string_view bytes(data<char>(), byte_size());
  const size_t step = std::max(kSampleBytes, bytes.size() / kSamples);
  for (size_t start = 0; start < bytes.size(); start += step) {
    hash = absl::HashOf(hash, bytes.substr(start, kSampleBytes));
  }
  return hash;
}

}  // namespace graphopt
