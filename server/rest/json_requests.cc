#include "server/rest/json_requests.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <new>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "graph/io/file.h"
#include "graph/status_macros.h"
#include "proto/example.pb.h"
#include "rapidjson/document.h"
#include "rapidjson/error/en.h"
#include "server/limits.h"

namespace graphopt {
namespace {

// The library would use a null result, so this throws. A parsed value takes 16 bytes, twice,
// however short its text.
class BoundedAllocator {
 public:
  struct OverLimit {};
  static constexpr bool kNeedFree = true;

  void* Malloc(size_t size) { return Realloc(nullptr, 0, size); }
  void* Realloc(void* block, size_t old_size, size_t size) {
    left_ -= static_cast<int64_t>(size) - static_cast<int64_t>(old_size);
    if (left_ < 0) throw OverLimit();
    void* const moved = std::realloc(block, std::max<size_t>(size, 1));
    if (moved == nullptr) throw std::bad_alloc();
    return moved;
  }
  static void Free(void* block) { std::free(block); }

 private:
  int64_t left_ = limits::request_bytes.value + (1 << 20);
};

using Document =
    rapidjson::GenericDocument<rapidjson::UTF8<>, rapidjson::MemoryPoolAllocator<BoundedAllocator>,
                               BoundedAllocator>;
using Json = Document::ValueType;

std::string_view TextOf(const Json& string) {
  return {string.GetString(), string.GetStringLength()};
}

const Json* MemberOf(const Json& object, const char* key) {
  const auto found = object.FindMember(key);
  return found == object.MemberEnd() ? nullptr : &found->value;
}

std::string Describe(const Json& value) {
  constexpr size_t kLongest = 40;
  if (value.IsString())
    return absl::StrCat("the string \"", TextOf(value).substr(0, kLongest), "\"");
  if (value.IsNumber()) return absl::StrCat("the number ", value.GetDouble());
  if (value.IsBool()) return value.GetBool() ? "true" : "false";
  if (value.IsArray()) return absl::StrCat("a list of ", value.Size());
  return value.IsObject() ? "an object" : "null";
}

// Returns the signature's name.
absl::StatusOr<std::string_view> Parse(std::string_view body, Document& document) try {
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag |
                              rapidjson::kParseFullPrecisionFlag;
  body = WithoutByteOrderMark(body);
  if (document.Parse<kFlags>(body.data(), body.size()).HasParseError()) {
    return Invalid("JSON Parse error: ", rapidjson::GetParseError_En(document.GetParseError()),
                   " at offset: ", document.GetErrorOffset());
  }
  if (!document.IsObject()) return Invalid("the body is ", Describe(document), ", not an object");
  const Json* const name = MemberOf(document, "signature_name");
  if (name == nullptr) return "";
  if (!name->IsString()) return Invalid("'signature_name' is ", Describe(*name), ", not a string");
  return TextOf(*name);
} catch (const BoundedAllocator::OverLimit&) {
  return limits::request_bytes.Refuse("the parsed body");
}

bool IsBase64(const Json& value) {
  return value.IsObject() && value.MemberCount() == 1 && value.MemberBegin()->name == "b64" &&
         value.MemberBegin()->value.IsString();
}

// An object of tensors by their keys.
bool IsNamed(const Json& value) { return value.IsObject() && !IsBase64(value); }

bool Read(const Json& value, std::string& element) {
  if (value.IsString()) element = TextOf(value);
  return value.IsString() ||
         (IsBase64(value) && absl::Base64Unescape(TextOf(value.MemberBegin()->value), &element));
}

bool Read(const Json& value, bool& element) {
  element = value.IsTrue();
  return value.IsBool();
}

template <typename T>
bool Read(const Json& value, T& element) {
  if constexpr (std::is_integral_v<T>) {
    auto take = [&](auto number) {
      element = static_cast<T>(number);
      return std::in_range<T>(number);
    };
    return value.IsInt64() ? take(value.GetInt64()) : value.IsUint64() && take(value.GetUint64());
  } else {
    using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
    if (value.IsNumber()) element = T(static_cast<Wide>(value.GetDouble()));
    return value.IsNumber();
  }
}

absl::Status CheckShape(const Json& value, std::span<const int64_t> dims) {
  if (dims.empty() ? value.IsArray() : !value.IsArray() || value.Size() != dims[0]) {
    return Invalid("its lists differ in shape: ", Describe(value), " stands where the first has ",
                   dims.empty() ? "one value" : absl::StrCat("a list of ", dims[0]));
  }
  if (dims.empty()) return absl::OkStatus();
  for (const Json& item : value.GetArray()) RETURN_IF_ERROR(CheckShape(item, dims.subspan(1)));
  return absl::OkStatus();
}

// Returns the first value that is no T, or null.
template <typename T>
const Json* Fill(const Json& value, T*& next) {
  if (!value.IsArray()) return Read(value, *next++) ? nullptr : &value;
  for (const Json& item : value.GetArray()) {
    if (const Json* const wrong = Fill(item, next)) return wrong;
  }
  return nullptr;
}

// Each of `parts` is a row, or the only one is the whole tensor.
absl::StatusOr<Tensor> TensorOf(std::span<const Json* const> parts, Layout layout, DType dtype) {
  Dims dims;
  for (const Json* list = parts[0]; list->IsArray(); list = list->Begin()) {
    if (dims.size() == kMaxRank) return Invalid("its lists nest over ", kMaxRank, " deep");
    dims.push_back(list->Size());
    if (list->Empty()) break;
  }
  // First, so that the tensor is no larger than what was sent.
  for (const Json* part : parts) RETURN_IF_ERROR(CheckShape(*part, dims));
  if (layout == Layout::kRows) dims.insert(dims.begin(), std::ssize(parts));
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(dtype, dims));
  const Json* wrong = nullptr;
  auto fill = [&]<typename T>() {
    T* next = tensor.data<T>();
    for (size_t i = 0; i < parts.size() && wrong == nullptr; ++i) wrong = Fill(*parts[i], next);
  };
  if (!VisitReal(dtype, fill) && !VisitAmong<std::string>(dtype, fill)) {
    return absl::UnimplementedError(absl::StrCat("JSON has no form for ", dtype));
  }
  if (wrong == nullptr) return tensor;
  if (IsBase64(*wrong) && dtype == DType::kString) return Invalid("a \"b64\" value is not base64");
  return Invalid(Describe(*wrong), " is not of expected type: ", dtype);
}

using Parts = std::map<std::string_view, std::vector<const Json*>>;

absl::Status GivenUnevenly(std::string_view key) {
  return Invalid("input \"", key, "\" is given twice, or is missing from an instance");
}

// `item` is an object of inputs, or the value of the only one.
absl::Status AddParts(const Json& item, size_t index, const ServedSignature& signature,
                      Parts& parts) {
  if (IsNamed(item)) {
    for (const auto& member : item.GetObject()) {
      std::vector<const Json*>& values = parts[TextOf(member.name)];
      if (values.size() != index) return GivenUnevenly(TextOf(member.name));
      values.push_back(&member.value);
    }
    return absl::OkStatus();
  }
  auto is_required = [](const auto& entry) { return !entry.second.fallback.valid(); };
  const auto& inputs = signature.inputs;
  if (inputs.size() != 1 && std::ranges::count_if(inputs, is_required) != 1) {
    return Invalid("the signature has ", inputs.size(),
                   " inputs, so give an object with their keys, not ", Describe(item));
  }
  const auto only = inputs.size() == 1 ? inputs.begin() : std::ranges::find_if(inputs, is_required);
  parts[only->first].push_back(&item);
  return absl::OkStatus();
}

absl::StatusOr<NamedTensors> InputsOf(std::span<const Json> items, Layout layout,
                                      const ServedSignature& signature) {
  Parts parts;
  for (size_t i = 0; i < items.size(); ++i)
    RETURN_IF_ERROR(AddParts(items[i], i, signature, parts));
  NamedTensors inputs;
  for (const auto& [name, values] : parts) {
    const std::string key(name);
    const auto input = signature.inputs.find(key);
    if (input == signature.inputs.end()) {
      if (layout == Layout::kColumns) continue;  // As in TensorFlow Serving.
      return Invalid("JSON object: does not have named input: ", key);
    }
    if (values.size() != items.size()) return GivenUnevenly(key);
    absl::StatusOr<Tensor> tensor = TensorOf(values, layout, input->second.dtype);
    RETURN_IF_ERROR(WithContext(tensor.status(), "input \"" + key + "\""));
    inputs[key] = *std::move(tensor);
  }
  return inputs;
}

absl::StatusOr<std::span<const Json>> ItemsOf(const Json* list, std::string_view key) {
  if (list == nullptr || !list->IsArray() || list->Empty()) {
    return Invalid("'", key, "' must be a list of one or more, not ",
                   list == nullptr ? "missing" : Describe(*list));
  }
  return std::span(list->Begin(), list->Size());
}

// The values say what kind it is. One fraction makes all numbers floats.
absl::Status ReadFeature(const Json& json, tensorflow::Feature& feature) {
  const std::span values =
      json.IsArray() ? std::span(json.Begin(), json.Size()) : std::span(&json, 1);
  const bool has_floats = std::ranges::any_of(values, &Json::IsDouble);
  for (const Json& value : values) {
    bool is_read = true;
    if (values[0].IsString() || values[0].IsObject()) {
      is_read = Read(value, *feature.mutable_bytes_list()->add_value());
    } else if (has_floats) {
      is_read = Read(value, *feature.mutable_float_list()->mutable_value()->Add());
    } else if (value.IsBool()) {
      feature.mutable_int64_list()->add_value(value.GetBool() ? 1 : 0);
    } else {
      is_read = Read(value, *feature.mutable_int64_list()->mutable_value()->Add());
    }
    if (!is_read) return Invalid(Describe(value), " fits no list of bytes, floats or int64s here");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> SerializedExample(const Json& json) {
  if (!json.IsObject()) return Invalid("an example must be an object, not ", Describe(json));
  tensorflow::Example example;
  for (const auto& member : json.GetObject()) {
    const std::string_view name = TextOf(member.name);
    tensorflow::Feature& feature = (*example.mutable_features()->mutable_feature())[name];
    if (const absl::Status status = ReadFeature(member.value, feature); !status.ok()) {
      return WithContext(status, absl::StrCat("feature \"", name, "\""));
    }
  }
  return example.SerializeAsString();
}

}  // namespace

absl::StatusOr<JsonPrediction> ParsePrediction(
    std::string_view body,
    absl::FunctionRef<absl::StatusOr<const ServedSignature*>(std::string_view)> find_signature) {
  Document document;
  ASSIGN_OR_RETURN(const std::string_view name, Parse(body, document));
  JsonPrediction prediction;
  ASSIGN_OR_RETURN(prediction.signature, find_signature(name));
  const Json* const rows = MemberOf(document, "instances");
  const Json* const columns = MemberOf(document, "inputs");
  if (rows == nullptr && columns == nullptr) return Invalid("Missing 'inputs' or 'instances' key");
  if (rows != nullptr && columns != nullptr)
    return Invalid("give 'inputs' or 'instances', not both");
  prediction.layout = rows != nullptr ? Layout::kRows : Layout::kColumns;
  ASSIGN_OR_RETURN(const std::span<const Json> items,
                   rows != nullptr ? ItemsOf(rows, "instances") : std::span(columns, 1));
  ASSIGN_OR_RETURN(prediction.inputs, InputsOf(items, prediction.layout, *prediction.signature));
  return prediction;
}

absl::Status ParseExamples(std::string_view body, serving::ModelSpec& spec, serving::Input& input) {
  Document document;
  ASSIGN_OR_RETURN(const std::string_view name, Parse(body, document));
  spec.set_signature_name(name);
  serving::ExampleListWithContext& list = *input.mutable_example_list_with_context();
  if (const Json* const context = MemberOf(document, "context")) {
    ASSIGN_OR_RETURN(*list.mutable_context(), SerializedExample(*context));
  }
  ASSIGN_OR_RETURN(const auto examples, ItemsOf(MemberOf(document, "examples"), "examples"));
  for (const Json& example : examples) {
    ASSIGN_OR_RETURN(*list.add_examples(), SerializedExample(example));
  }
  return absl::OkStatus();
}

}  // namespace graphopt
