// DecodeRaw and DecodePaddedRaw, which take the bytes of strings as numbers.

#include <algorithm>
#include <bit>

#include "kernels/parsing/kernels.h"
#include "kernels/tensor_factories.h"

namespace graphopt {
namespace {

static_assert(std::endian::native == std::endian::little);

// Cuts each string to `length` bytes, which are whole elements, or pads it with zeros.
absl::Status DecodeRows(const AttrMap& attrs, const TensorCall& call, size_t length) {
  const DType dtype = attrs.Type("out_type");
  Dims dims = call.input(0).dims();
  dims.push_back(length / SizeOf(dtype));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(dtype, std::move(dims)));
  const std::span bytes(call.outputs[0].data<char>(), call.outputs[0].byte_size());
  char* row = bytes.data();
  for (const std::string& text : call.input(0).flat<std::string>()) {
    const size_t copied = text.copy(row, length);
    row = std::fill_n(row + copied, length - copied, 0);
  }
  const size_t word = SizeOf(dtype) / (IsComplex(dtype) ? 2 : 1);
  if (word > 1 && !attrs.Bool("little_endian")) {
    for (size_t i = 0; i < bytes.size(); i += word) std::ranges::reverse(bytes.subspan(i, word));
  }
  if (dtype == DType::kBool) {  // Other kernels count on 0 and 1.
    for (char& byte : bytes) byte = byte != 0 ? 1 : 0;
  }
  return absl::OkStatus();
}

absl::Status DecodeRaw(const AttrMap& attrs, const TensorCall& call) {
  const std::span<std::string> strings = call.input(0).flat<std::string>();
  const size_t length = strings.empty() ? 0 : strings[0].size();
  for (const std::string& text : strings) {
    if (text.size() == length) continue;
    return Invalid("the strings must be of one length, but have ", length, " and ", text.size(),
                   " bytes");
  }
  const DType dtype = attrs.Type("out_type");
  if (length % SizeOf(dtype) != 0) {
    return Invalid(length, " bytes are not a whole number of elements of ", dtype);
  }
  return DecodeRows(attrs, call, length);
}

absl::Status DecodePaddedRaw(const AttrMap& attrs, const TensorCall& call) {
  return DecodeRows(attrs, call, *call.input(1).data<int32_t>());
}

}  // namespace

void AddRawDecodingKernels(TensorKernelRegistry& registry) {
  registry.emplace("DecodeRaw", Guarded<DecodeRaw>);
  registry.emplace("DecodePaddedRaw", Guarded<DecodePaddedRaw>);
}

}  // namespace graphopt
