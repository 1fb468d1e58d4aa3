#include "graph/io/npy.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/io/file.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::pair<std::string_view, DType> kTypeCodes[] = {
    {"f2", DType::kHalf},     {"f4", DType::kFloat},     {"f8", DType::kDouble},
    {"i1", DType::kInt8},     {"i2", DType::kInt16},     {"i4", DType::kInt32},
    {"i8", DType::kInt64},    {"u1", DType::kUInt8},     {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},   {"u8", DType::kUInt64},    {"b1", DType::kBool},
    {"V2", DType::kBFloat16}, {"c8", DType::kComplex64}, {"c16", DType::kComplex128},
};

struct Header {
  DType dtype = DType::kUnknown;
  Dims dims;
  int64_t width = 0;  // Bytes of an element in the file.
  bool big_endian = false;
  bool fortran_order = false;
  size_t size = 0;  // Of all that comes before the elements.
};

// What follows `'key':` in the Python dict, or nothing.
std::string_view AfterKey(std::string_view dict, std::string_view key) {
  const size_t colon = dict.find(':', dict.find(key));
  if (colon == std::string_view::npos) return "";
  return absl::StripLeadingAsciiWhitespace(dict.substr(colon + 1));
}

absl::Status ParseDescr(std::string_view text, Header& header) {
  if (text.starts_with('[')) return Invalid("structured arrays are not supported");
  if (text.empty()) return Invalid("its header has no dtype");
  const std::string_view descr = text.substr(1, text.find(text[0], 1) - 1);
  const std::string_view code =
      descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  header.big_endian = descr.starts_with('>');
  for (const auto& [known, dtype] : kTypeCodes) {
    if (code != known) continue;
    header.dtype = dtype;
    header.width = static_cast<int64_t>(SizeOf(dtype));
    return absl::OkStatus();
  }
  if (code.starts_with('S') && absl::SimpleAtoi(code.substr(1), &header.width) &&
      header.width > 0) {
    header.dtype = DType::kString;
    return absl::OkStatus();
  }
  std::string_view advice;
  if (code.starts_with('U')) advice = "; save strings as bytes, with numpy.char.encode(array)";
  if (code.starts_with('O')) advice = "; save numbers, or strings with array.astype(\"S\")";
  return Invalid("dtype \"", absl::CHexEscape(descr.substr(0, 20)), "\" is not supported", advice);
}

std::optional<Dims> ParseTuple(std::string_view text) {
  if (!absl::ConsumePrefix(&text, "(") || text.find(')') == std::string_view::npos) return {};
  Dims dims;
  for (const std::string_view size :
       absl::StrSplit(text.substr(0, text.find(')')), ',', absl::SkipWhitespace())) {
    // Python 2 wrote "3L".
    if (!absl::SimpleAtoi(absl::StripSuffix(size, "L"), &dims.emplace_back())) return {};
  }
  return dims;
}

absl::Status ReadExactly(const InputFile& file, std::span<char> buffer, std::string_view what) {
  ASSIGN_OR_RETURN(const size_t count, file.Read(buffer));
  return count == buffer.size() ? absl::OkStatus() : Invalid("it is truncated within its ", what);
}

absl::StatusOr<Header> ReadHeader(const InputFile& file) {
  constexpr uint32_t kLongestDict = 1 << 20;
  std::string start(kMagic.size() + 2, '\0');
  ASSIGN_OR_RETURN(const size_t count, file.Read(start));
  if (count == 0) return Invalid("it is empty");
  if (start.starts_with("PK")) return Invalid("it is a .npz archive; use numpy.save, not savez");
  if (!start.starts_with(kMagic)) return Invalid("it is no .npy file");
  if (count < start.size()) return Invalid("it is truncated within its header");
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) return Invalid(".npy version ", version, " is not supported");

  uint32_t length = 0;
  const size_t length_bytes = version == 1 ? 2 : 4;
  RETURN_IF_ERROR(ReadExactly(file, {reinterpret_cast<char*>(&length), length_bytes}, "header"));
  if (length > kLongestDict) return Invalid("its header claims ", length, " bytes");
  std::string dict(length, '\0');
  RETURN_IF_ERROR(ReadExactly(file, dict, "header"));

  Header header{.size = start.size() + length_bytes + length};
  RETURN_IF_ERROR(ParseDescr(AfterKey(dict, "descr"), header));
  const std::string_view order = AfterKey(dict, "fortran_order");
  header.fortran_order = order.starts_with("True");
  const std::optional<Dims> dims = ParseTuple(AfterKey(dict, "shape"));
  if (!dims || !(header.fortran_order || order.starts_with("False"))) {
    return Invalid("its header has no valid shape and order");
  }
  header.dims = *dims;
  return header;
}

// The elements as they lie in the file. Sizes are checked before anything is allocated.
absl::StatusOr<std::shared_ptr<Buffer>> ReadElements(const InputFile& file, const Header& header) {
  RETURN_IF_ERROR(CheckedByteSize(header.dtype, header.dims).status());
  ASSIGN_OR_RETURN(const size_t bytes,
                   CheckedByteSize(DType::kUInt8, Dims{ElementCount(header.dims), header.width}));
  if (file.size() && *file.size() != header.size + bytes) {
    const size_t present = *file.size() - header.size;
    return Invalid(present < bytes ? "it is truncated: " : "it holds more than one array: ",
                   Describe(header.dtype, header.dims), " needs ", bytes, " bytes, but has ",
                   present);
  }
  ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer, Buffer::Allocate(bytes));
  RETURN_IF_ERROR(ReadExactly(file, {static_cast<char*>(buffer->data()), bytes}, "elements"));
  return buffer;
}

absl::StatusOr<std::shared_ptr<Buffer>> InRowMajorOrder(const Buffer& column_major,
                                                        const Header& header) {
  ASSIGN_OR_RETURN(std::shared_ptr<Buffer> result, Buffer::Allocate(column_major.size()));
  const Dims strides = DenseStrides(header.dims);
  const auto* source = static_cast<const char*>(column_major.data());
  Dims index(header.dims.size());
  int64_t target = 0;
  for (size_t offset = 0; offset < column_major.size(); offset += header.width) {
    std::memcpy(static_cast<char*>(result->data()) + (target * header.width), source + offset,
                header.width);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      target += strides[axis];
      if (++index[axis] < header.dims[axis]) break;
      target -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

absl::StatusOr<Tensor> FromPaddedStrings(const Buffer& padded, const Header& header) {
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kString, header.dims));
  const auto* next = static_cast<const char*>(padded.data());
  for (std::string& element : tensor.flat<std::string>()) {
    const std::string_view field(std::exchange(next, next + header.width), header.width);
    element = field.substr(0, field.find_last_not_of('\0') + 1);
  }
  return tensor;
}

absl::StatusOr<Tensor> ReadTensor(const InputFile& file) {
  ASSIGN_OR_RETURN(const Header header, ReadHeader(file));
  ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer, ReadElements(file, header));
  if (header.fortran_order && header.dims.size() > 1) {
    ASSIGN_OR_RETURN(buffer, InRowMajorOrder(*buffer, header));
  }
  if (header.dtype == DType::kString) return FromPaddedStrings(*buffer, header);

  const std::span bytes(static_cast<uint8_t*>(buffer->data()), buffer->size());
  if (header.big_endian) {
    const size_t part = header.width / (IsComplex(header.dtype) ? 2 : 1);
    for (size_t i = 0; i < bytes.size(); i += part) std::ranges::reverse(bytes.subspan(i, part));
  }
  if (header.dtype == DType::kBool) {
    for (uint8_t& byte : bytes) byte = std::min<uint8_t>(byte, 1);  // NumPy takes any as true.
  }
  return Tensor(header.dtype, header.dims, std::move(buffer));
}

// Version 1, whose 16-bit length is enough for the highest rank.
std::string FormatHeader(std::string_view descr, const Dims& dims) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPrefixBytes = kMagic.size() + 4;
  std::string dict = absl::StrCat("{'descr': '", descr, "', 'fortran_order': False, 'shape': (",
                                  absl::StrJoin(dims, ", "), dims.size() == 1 ? "," : "", "), }");
  dict.append(kAlignment - 1 - ((kPrefixBytes + dict.size()) % kAlignment), ' ');
  dict += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(dict.size() & 0xFF),
                                     static_cast<char>(dict.size() >> 8)};
  return absl::StrCat(kMagic, std::string_view(version_and_length, 4), dict);
}

absl::Status WriteArray(const std::string& path, std::string_view descr, const Dims& dims,
                        std::string_view elements) {
  const std::string header = FormatHeader(descr, dims);
  const std::string_view pieces[] = {header, elements};
  return WriteFilePieces(path, pieces);
}

absl::Status WriteStrings(const Tensor& tensor, const std::string& path) {
  int64_t width = 1;
  for (const std::string& element : tensor.flat<std::string>()) {
    width = std::max<int64_t>(width, std::ssize(element));
  }
  const absl::StatusOr<Tensor> padded = Tensor::Allocate(DType::kUInt8, {tensor.size(), width});
  RETURN_IF_ERROR(WithContext(padded.status(), "cannot write " + path));
  std::ranges::fill(padded->flat<char>(), '\0');
  for (int64_t i = 0; i < tensor.size(); ++i) {
    std::ranges::copy(tensor.data<std::string>()[i], padded->data<char>() + (i * width));
  }
  return WriteArray(path, absl::StrCat("|S", width), tensor.dims(),
                    {padded->data<char>(), padded->byte_size()});
}

}  // namespace

absl::StatusOr<Tensor> ReadNpy(const std::string& path) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  absl::StatusOr<Tensor> tensor = ReadTensor(file);
  if (!tensor.ok()) return WithContext(tensor.status(), path);
  return tensor;
}

absl::Status WriteNpy(const Tensor& tensor, const std::string& path) {
  if (tensor.dtype() == DType::kString) return WriteStrings(tensor, path);
  for (const auto& [code, dtype] : kTypeCodes) {
    if (dtype != tensor.dtype()) continue;
    return WriteArray(path, absl::StrCat(SizeOf(dtype) == 1 ? "|" : "<", code), tensor.dims(),
                      {tensor.data<char>(), tensor.byte_size()});
  }
  return Invalid("cannot write ", path, ": .npy has no form for ", tensor.dtype());
}

}  // namespace graphopt
