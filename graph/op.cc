#include "graph/op.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

constexpr int64_t kMaxListLength = 1 << 20;
constexpr int kRefOffset = 100;  // A reference's DataType is its element's plus this.

DType ElementType(DType type) {
  const int number = static_cast<int>(type);
  return number > kRefOffset ? static_cast<DType>(number - kRefOffset) : type;
}

bool ListHasKind(const AttrList& list, std::string_view kind) {
  const size_t size = list.size();
  if (kind == "list(string)") return list.strings.size() == size;
  if (kind == "list(int)") return list.ints.size() == size;
  if (kind == "list(float)") return list.floats.size() == size;
  if (kind == "list(bool)") return list.bools.size() == size;
  if (kind == "list(type)") return list.types.size() == size;
  if (kind == "list(shape)") return list.shapes.size() == size;
  if (kind == "list(tensor)") return list.tensors.size() == size;
  return kind == "list(func)" && list.functions.size() == size;
}

bool HasKind(const AttrValue& value, std::string_view kind) {
  if (const auto* list = value.As<AttrList>()) return ListHasKind(*list, kind);
  if (value.As<OpaqueAttr>() != nullptr) {
    return absl::StrContains(kind, "tensor") || absl::StrContains(kind, "shape");
  }
  if (kind == "type") return value.As<DType>() != nullptr;
  if (kind == "string") return value.As<std::string>() != nullptr;
  if (kind == "int") return value.As<int64_t>() != nullptr;
  if (kind == "float") return value.As<float>() != nullptr;
  if (kind == "bool") return value.As<bool>() != nullptr;
  if (kind == "shape") return value.As<Shape>() != nullptr;
  if (kind == "tensor") return value.As<Tensor>() != nullptr;
  if (kind == "func") return value.As<FunctionRef>() != nullptr;
  return value == AttrValue();  // Old writers leave an empty list unset.
}

const std::string& LengthAttr(const ArgDef& arg) {
  return arg.number_attr.empty() ? arg.type_list_attr : arg.number_attr;
}

// Lists whose length no attr gives share the inputs that the other arguments leave.
int64_t ImpliedListLength(const OpDef& op, const AttrMap& attrs, int64_t num_inputs) {
  int64_t open_lists = 0;
  for (const ArgDef& arg : op.inputs) {
    if (!LengthAttr(arg).empty() && attrs.Find(LengthAttr(arg)) == nullptr) {
      ++open_lists;
    } else {
      num_inputs -= std::clamp<int64_t>(arg.Count(attrs), 0, kMaxListLength);
    }
  }
  return open_lists == 0 ? 0 : std::max<int64_t>(num_inputs, 0) / open_lists;
}

void AddImpliedAttrs(const OpDef& op, AttrMap& attrs, std::span<const DType> inputs) {
  const int64_t length = ImpliedListLength(op, attrs, std::ssize(inputs));
  auto absent = [&](const std::string& name) { return !name.empty() && !attrs.Find(name); };
  for (const ArgDef& arg : op.inputs) {
    if (absent(arg.number_attr)) attrs.Set(arg.number_attr, length);
    if (absent(arg.type_list_attr) && length <= std::ssize(inputs)) {
      attrs.Set(arg.type_list_attr, AttrList{.types = {inputs.begin(), inputs.begin() + length}});
    }
    const int64_t count = std::clamp<int64_t>(arg.Count(attrs), 0, std::ssize(inputs));
    if (absent(arg.type_attr) && count > 0 && inputs[0] != DType::kUnknown) {
      attrs.Set(arg.type_attr, inputs[0]);
    }
    inputs = inputs.subspan(count);
  }
}

absl::Status CompleteAttrs(const OpDef& op, AttrMap& attrs) {
  for (const AttrDef& def : op.attrs) {
    if (const AttrValue* value = attrs.Find(def.name)) {
      if (!HasKind(*value, def.kind)) {
        return Invalid("attr \"", def.name, "\" must be of kind ", def.kind);
      }
    } else if (def.default_value) {
      attrs.Set(def.name, *def.default_value);
    } else {
      return Invalid("attr \"", def.name, "\" (", def.kind, ") is missing");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> TensorCount(std::span<const ArgDef> args, const AttrMap& attrs) {
  int64_t total = 0;
  for (const ArgDef& arg : args) {
    const int64_t count = arg.Count(attrs);
    if (count < 0 || count > kMaxListLength) {
      return Invalid("attr \"", LengthAttr(arg), "\" asks for ", count,
                     " tensors, which is not between 0 and ", kMaxListLength);
    }
    total += count;
  }
  return total;
}

absl::Status CheckInputs(const OpDef& op, const AttrMap& attrs, std::span<const DType> inputs) {
  ASSIGN_OR_RETURN(const int64_t expected, TensorCount(op.inputs, attrs));
  if (expected != std::ssize(inputs)) {
    return Invalid("it takes ", expected, " inputs, but has ", inputs.size());
  }
  int index = 0;
  for (const ArgDef& arg : op.inputs) {
    for (int64_t i = 0, count = arg.Count(attrs); i < count; ++i, ++index) {
      const DType wanted = ElementType(arg.TypeOf(attrs, static_cast<int>(i)));
      if (inputs[index] != wanted && inputs[index] != DType::kUnknown) {
        return Invalid("input ", index, " (", arg.name, ") must be ", wanted, ", but is ",
                       inputs[index]);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

int64_t ArgDef::Count(const AttrMap& attrs) const {
  if (!number_attr.empty()) return attrs.Int(number_attr);
  return type_list_attr.empty() ? 1 : std::ssize(attrs.List(type_list_attr).types);
}

DType ArgDef::TypeOf(const AttrMap& attrs, int index) const {
  if (!type_list_attr.empty()) {
    const std::vector<DType>& types = attrs.List(type_list_attr).types;
    return index < std::ssize(types) ? types[index] : DType::kUnknown;
  }
  return type_attr.empty() ? type : attrs.Type(type_attr);
}

std::string_view OpDef::InputName(const AttrMap& node_attrs, int index) const {
  int64_t end = 0;
  for (const ArgDef& arg : inputs) {
    end += arg.Count(node_attrs);
    if (index < end) return arg.name;
  }
  return "input";
}

absl::StatusOr<std::vector<ValueType>> BindSignature(const OpDef& op, AttrMap& attrs,
                                                     std::span<const DType> inputs) {
  std::vector<ValueType> results;
  if (op.Has(Trait::kOpaque)) return results;
  AddImpliedAttrs(op, attrs, inputs);
  RETURN_IF_ERROR(CompleteAttrs(op, attrs));
  RETURN_IF_ERROR(CheckInputs(op, attrs, inputs));
  ASSIGN_OR_RETURN(const int64_t num_results, TensorCount(op.outputs, attrs));
  results.reserve(num_results);
  for (const ArgDef& arg : op.outputs) {
    for (int64_t i = 0, count = arg.Count(attrs); i < count; ++i) {
      const DType type = arg.TypeOf(attrs, static_cast<int>(i));
      const DType element = ElementType(type);
      results.push_back({.dtype = element, .is_ref = arg.is_ref || element != type});
    }
  }
  return results;
}

}  // namespace graphopt
