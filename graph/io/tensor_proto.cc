#include "graph/io/tensor_proto.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "google/protobuf/io/coded_stream.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

using google::protobuf::RepeatedField;
using tensorflow::TensorProto;

// Repeats that add no more than this are not charged to the budget, so that the shapes and axes
// of a graph stay readable after it is spent.
constexpr int64_t kFreeRepeatBytes = 1024;

// Calls `visit.template operator()<Part>(field)` with the typed field of a numeric dtype. An
// element is one Part in memory, or two if it is complex.
template <typename Visitor>
void VisitTypedField(DType dtype, TensorProto& proto, const Visitor& visit) {
  switch (dtype) {
    case DType::kFloat:
      return visit.template operator()<float>(*proto.mutable_float_val());
    case DType::kComplex64:
      return visit.template operator()<float>(*proto.mutable_scomplex_val());
    case DType::kDouble:
      return visit.template operator()<double>(*proto.mutable_double_val());
    case DType::kComplex128:
      return visit.template operator()<double>(*proto.mutable_dcomplex_val());
    case DType::kHalf:
    case DType::kBFloat16:
      return visit.template operator()<uint16_t>(*proto.mutable_half_val());
    case DType::kInt64:
      return visit.template operator()<int64_t>(*proto.mutable_int64_val());
    case DType::kUInt32:
      return visit.template operator()<uint32_t>(*proto.mutable_uint32_val());
    case DType::kUInt64:
      return visit.template operator()<uint64_t>(*proto.mutable_uint64_val());
    case DType::kBool:
      return visit.template operator()<bool>(*proto.mutable_bool_val());
    default:
      VisitAmong<int8_t, int16_t, int32_t, uint8_t, uint16_t>(
          dtype, [&]<typename T>() { visit.template operator()<T>(*proto.mutable_int_val()); });
  }
}

int PartsPerElement(DType dtype) { return IsComplex(dtype) ? 2 : 1; }

absl::Status Charge(RepeatBudget& budget, int64_t repeats, int64_t element_bytes, DType dtype,
                    const Dims& dims) {
  if (repeats <= kFreeRepeatBytes / element_bytes) return absl::OkStatus();
  if (repeats > budget.bytes / element_bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat(Describe(dtype, dims), " repeats a value beyond the limit of ",
                     RepeatBudget().bytes >> 30, " GiB of such repeats"));
  }
  budget.bytes -= repeats * element_bytes;
  return absl::OkStatus();
}

// Fills the elements from `given` on with the one before them, or with zeros if there is none.
void RepeatLast(const Tensor& tensor, int64_t given) {
  if (given == 0) {
    std::memset(tensor.raw(), 0, tensor.byte_size());
    return;
  }
  const size_t width = SizeOf(tensor.dtype());
  char* const run = tensor.data<char>() + ((given - 1) * width);
  const size_t length = (tensor.size() - given + 1) * width;
  for (size_t done = width; done < length; done *= 2) {
    std::memcpy(run + done, run, std::min(done, length - done));
  }
}

absl::StatusOr<Tensor> FromTypedField(DType dtype, const Dims& dims, TensorProto& proto,
                                      RepeatBudget& budget) {
  int64_t parts = 0;
  VisitTypedField(dtype, proto, [&]<typename Part>(const auto& field) { parts = field.size(); });
  if (parts % PartsPerElement(dtype) != 0) {
    return Invalid(Describe(dtype, dims), " has a real part without an imaginary one");
  }
  const int64_t given = std::min(parts / PartsPerElement(dtype), ElementCount(dims));
  RETURN_IF_ERROR(Charge(budget, ElementCount(dims) - given, SizeOf(dtype), dtype, dims));
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(dtype, dims));
  VisitTypedField(dtype, proto, [&]<typename Part>(const auto& field) {
    std::copy_n(field.data(), given * PartsPerElement(dtype), tensor.data<Part>());
  });
  RepeatLast(tensor, given);
  return tensor;
}

absl::StatusOr<Tensor> FromStringField(const Dims& dims, TensorProto& proto, RepeatBudget& budget) {
  const int64_t given = std::min<int64_t>(proto.string_val_size(), ElementCount(dims));
  const size_t width = sizeof(std::string) + (given > 0 ? proto.string_val(given - 1).size() : 0);
  RETURN_IF_ERROR(Charge(budget, ElementCount(dims) - given, width, DType::kString, dims));
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kString, dims));
  const std::span<std::string> strings = tensor.flat<std::string>();
  std::move(proto.mutable_string_val()->begin(), proto.mutable_string_val()->begin() + given,
            strings.begin());
  if (given > 0) std::ranges::fill(strings.subspan(given), strings[given - 1]);
  return tensor;
}

// A varint length for each element, then all the bytes.
absl::StatusOr<Tensor> FromStringContent(const Dims& dims, std::string_view content) {
  auto mismatch = [&] {
    return Invalid("the ", content.size(), " bytes of ", Describe(DType::kString, dims),
                   " do not match the lengths among them");
  };
  if (ElementCount(dims) > std::ssize(content)) return mismatch();
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(content.data()),
                                               static_cast<int>(content.size()));
  std::vector<int> lengths(ElementCount(dims));
  int64_t total = 0;
  for (int& length : lengths) {
    if (!input.ReadVarintSizeAsInt(&length)) return mismatch();
    total += length;
  }
  if (input.CurrentPosition() + total != std::ssize(content)) return mismatch();
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kString, dims));
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (!input.ReadString(&tensor.data<std::string>()[i], lengths[i])) return mismatch();
  }
  return tensor;
}

// The number of elements up to and with the first of the run of equal ones at the end.
int64_t LengthWithoutRepeats(const Tensor& tensor) {
  int64_t length = tensor.size();
  if (tensor.dtype() == DType::kString) {
    const std::string* strings = tensor.data<std::string>();
    while (length > 1 && strings[length - 2] == strings[length - 1]) --length;
    return length;
  }
  // Bytes that equal those one element further on are repeats. Long strides come first.
  const auto width = static_cast<int64_t>(SizeOf(tensor.dtype()));
  for (const int64_t stride : {4096, 1}) {
    for (; length > stride; length -= stride) {
      const char* block = tensor.data<char>() + ((length - stride) * width);
      if (std::memcmp(block - width, block, stride * width) != 0) break;
    }
  }
  return length;
}

// How many elements kCompact puts into the typed field of a numeric tensor, or 0 for raw bytes.
int64_t CompactLength(const Tensor& tensor) {
  constexpr int64_t kLeastSaving = 16;
  if (tensor.size() == 1) {
    // In the text format, only raw bytes keep a NaN's sign and payload.
    return IsFloating(tensor.dtype()) && std::isnan(tensor.DoubleAt(0)) ? 0 : 1;
  }
  const int64_t length = LengthWithoutRepeats(tensor);
  return length * kLeastSaving <= tensor.size() ? length : 0;
}

}  // namespace

absl::StatusOr<Tensor> TakeTensor(TensorProto& proto, RepeatBudget& budget) {
  const auto dtype = static_cast<DType>(proto.dtype());
  Dims dims;
  for (const auto& dim : proto.tensor_shape().dim()) dims.push_back(dim.size());
  RETURN_IF_ERROR(CheckedByteSize(dtype, dims).status());
  if (proto.tensor_shape().unknown_rank()) return Invalid("a tensor cannot have an unknown rank");

  if (proto.tensor_content().empty()) {
    if (dtype == DType::kString) return FromStringField(dims, proto, budget);
    return FromTypedField(dtype, dims, proto, budget);
  }
  if (dtype == DType::kString) return FromStringContent(dims, proto.tensor_content());
  if (dtype == DType::kBool &&
      !std::ranges::all_of(proto.tensor_content(), [](uint8_t byte) { return byte <= 1; })) {
    return Invalid(Describe(dtype, dims), " has a byte that is neither 0 nor 1");
  }
  return Tensor::FromBytes(dtype, std::move(dims), std::move(*proto.mutable_tensor_content()));
}

void TensorTypeToProto(const Tensor& tensor, TensorProto& proto) {
  proto.set_dtype(static_cast<tensorflow::DataType>(tensor.dtype()));
  tensorflow::TensorShapeProto& shape = *proto.mutable_tensor_shape();
  for (const int64_t size : tensor.dims()) shape.add_dim()->set_size(size);
}

bool CompactFormIsRaw(const Tensor& tensor) {
  return tensor.dtype() != DType::kString && CompactLength(tensor) == 0;
}

void TensorToProto(const Tensor& tensor, TensorEncoding encoding, TensorProto& proto) {
  TensorTypeToProto(tensor, proto);
  const bool compact = encoding == TensorEncoding::kCompact;
  if (tensor.dtype() == DType::kString) {
    const int64_t shortest = compact ? LengthWithoutRepeats(tensor) : 0;
    const int64_t length = shortest == 1 ? 1 : tensor.size();
    for (const std::string& value : tensor.flat<std::string>().first(length)) {
      proto.add_string_val(value);
    }
    return;
  }
  int64_t length = encoding == TensorEncoding::kTyped ? tensor.size() : 0;
  if (compact) length = CompactLength(tensor);
  if (length == 0) {
    proto.set_tensor_content(std::string_view(tensor.data<char>(), tensor.byte_size()));
    return;
  }
  VisitTypedField(tensor.dtype(), proto, [&]<typename Part, typename T>(RepeatedField<T>& field) {
    const Part* parts = tensor.data<Part>();
    field.Add(parts, parts + (length * PartsPerElement(tensor.dtype())));
  });
}

Shape ShapeFromProto(const tensorflow::TensorShapeProto& proto) {
  if (proto.unknown_rank()) return {};
  Dims sizes;
  for (const auto& dim : proto.dim()) sizes.push_back(dim.size());
  return Shape::Of(sizes);
}

void ShapeToProto(const Shape& shape, tensorflow::TensorShapeProto& proto) {
  proto.set_unknown_rank(!shape.has_rank());
  for (const Dim dim : shape.dims()) proto.add_dim()->set_size(dim.known() ? dim.value() : -1);
}

}  // namespace graphopt
