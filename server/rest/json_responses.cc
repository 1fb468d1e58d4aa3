#include "server/rest/json_responses.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/util/json_util.h"
#include "graph/status_macros.h"
#include "rapidjson/stringbuffer.h"
#include "rapidjson/writer.h"
#include "utf8_validity.h"

namespace graphopt {
namespace {

// An object with one key.
class Body {
 public:
  explicit Body(const char* key) {
    json.StartObject();
    json.Key(key);
  }

  // An empty tensor with many rows is small, but its text is not.
  bool is_too_long() const { return text_.GetSize() > INT_MAX; }

  std::string Finish() {
    json.EndObject();
    return absl::StrCat(std::string_view(text_.GetString(), text_.GetSize()), "\n");
  }

  // The shortest digits that give the same bits, never in the form of an integer.
  template <std::floating_point T>
  void Add(T number) {
    std::array<char, 32> digits{};
    std::string_view text = number < 0 ? "-Infinity" : "Infinity";
    if (std::isnan(number)) text = "NaN";
    if (std::isfinite(number)) {
      char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
      if (std::string_view(digits.data(), end).find_first_of(".e") == std::string_view::npos) {
        end = std::copy_n(".0", 2, end);
      }
      text = {digits.data(), end};
    }
    json.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }
  void Add(Half number) { Add(static_cast<float>(number)); }
  void Add(BFloat16 number) { Add(static_cast<float>(number)); }
  void Add(bool truth) { json.Bool(truth); }
  void Add(std::signed_integral auto number) { json.Int64(number); }
  void Add(std::unsigned_integral auto number) { json.Uint64(number); }
  void Add(std::string_view text) { json.String(text.data(), text.size()); }

  void AddBytes(std::string_view bytes) {
    json.StartObject();
    json.Key("b64");
    Add(absl::Base64Escape(bytes));
    json.EndObject();
  }

 private:
  rapidjson::StringBuffer text_;

 public:
  rapidjson::Writer<rapidjson::StringBuffer> json{text_};
};

template <typename T>
void AddNested(Body& body, std::span<const int64_t> dims, const T*& next, bool is_binary) {
  if (!dims.empty()) {
    body.json.StartArray();
    for (int64_t i = 0; i < dims[0] && !body.is_too_long(); ++i) {
      AddNested(body, dims.subspan(1), next, is_binary);
    }
    body.json.EndArray();
    return;
  }
  const T& element = *next++;
  if constexpr (std::is_same_v<T, std::string>) {
    if (is_binary || !utf8_range::IsStructurallyValid(element)) return body.AddBytes(element);
  }
  body.Add(element);
}

// Adds each output, or its row. A single one needs no name.
void AddOutputs(Body& body, const NamedTensors& outputs, std::optional<int64_t> row) {
  const bool are_named = outputs.size() != 1;
  if (are_named) body.json.StartObject();
  for (const auto& [key, tensor] : outputs) {
    if (are_named) body.Add(key);
    const std::span dims = std::span(tensor.dims()).subspan(row ? 1 : 0);
    auto add = [&]<typename T>() {
      const T* next = tensor.data<T>() + (row.value_or(0) * ElementCount(dims));
      AddNested(body, dims, next, key.ends_with("_bytes"));
    };
    if (!VisitReal(tensor.dtype(), add)) add.operator()<std::string>();
  }
  if (are_named) body.json.EndObject();
}

absl::Status CheckOutputs(const NamedTensors& outputs, Layout layout) {
  for (const auto& [key, tensor] : outputs) {
    if (!IsReal(tensor.dtype()) && tensor.dtype() != DType::kString) {
      return Invalid("output \"", key, "\" is ", tensor, ", for which JSON has no form");
    }
    if (layout == Layout::kRows &&
        (tensor.rank() == 0 || tensor.dims()[0] != outputs.begin()->second.dims()[0])) {
      return Invalid("output \"", key, "\" is ", tensor,
                     ", but 'instances' needs outputs with equally many rows; use 'inputs'");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> PredictionJson(const NamedTensors& outputs, Layout layout) {
  RETURN_IF_ERROR(CheckOutputs(outputs, layout));
  Body body(layout == Layout::kRows ? "predictions" : "outputs");
  if (layout == Layout::kRows) {
    const int64_t rows = outputs.empty() ? 0 : outputs.begin()->second.dims()[0];
    body.json.StartArray();
    for (int64_t row = 0; row < rows && !body.is_too_long(); ++row) AddOutputs(body, outputs, row);
    body.json.EndArray();
  } else {
    AddOutputs(body, outputs, std::nullopt);
  }
  if (!body.is_too_long()) return body.Finish();
  return absl::ResourceExhaustedError("the outputs are over the limit of 2 GiB for a response");
}

std::string ResultJson(const serving::ClassificationResult& result) {
  Body body("results");
  body.json.StartArray();
  for (const serving::Classifications& example : result.classifications()) {
    body.json.StartArray();
    for (const serving::Class& one : example.classes()) {
      body.json.StartArray();
      body.Add(one.label());
      body.Add(one.score());
      body.json.EndArray();
    }
    body.json.EndArray();
  }
  body.json.EndArray();
  return body.Finish();
}

std::string ResultJson(const serving::RegressionResult& result) {
  Body body("results");
  body.json.StartArray();
  for (const serving::Regression& example : result.regressions()) body.Add(example.value());
  body.json.EndArray();
  return body.Finish();
}

absl::StatusOr<std::string> MessageJson(const google::protobuf::Message& message) {
  std::string text;
  RETURN_IF_ERROR(
      google::protobuf::util::MessageToJsonString(message, &text,
                                                  {.add_whitespace = true,
                                                   .always_print_fields_with_no_presence = true,
                                                   .preserve_proto_field_names = true}));
  return text;
}

}  // namespace graphopt
