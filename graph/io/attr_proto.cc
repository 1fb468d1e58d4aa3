#include "graph/io/attr_proto.h"

#include <algorithm>

#include "absl/log/absl_check.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace tf = tensorflow;

// Each SaysMore tells whether a message holds something that our form of it has no place for.
bool SaysMore(const tf::AttrValue& proto);

bool SaysMore(const tf::TensorShapeProto& shape) {
  return !shape.unknown_fields().empty() ||
         std::ranges::any_of(shape.dim(), [&](const tf::TensorShapeProto::Dim& dim) {
           return shape.unknown_rank() || dim.size() < -1 || !dim.name().empty() ||
                  !dim.unknown_fields().empty();
         });
}

bool SaysMore(const tf::TensorProto& tensor) {
  return !tensor.unknown_fields().empty() || tensor.version_number() != 0 ||
         SaysMore(tensor.tensor_shape());
}

bool SaysMore(const tf::NameAttrList& function) {
  return !function.unknown_fields().empty() ||
         std::ranges::any_of(function.attr(), [](const auto& e) { return SaysMore(e.second); });
}

bool SaysMore(const tf::AttrValue::ListValue& list) {
  auto says_more = [](const auto& item) { return SaysMore(item); };
  return !list.unknown_fields().empty() || std::ranges::any_of(list.shape(), says_more) ||
         std::ranges::any_of(list.tensor(), says_more) ||
         std::ranges::any_of(list.func(), says_more);
}

bool SaysMore(const tf::AttrValue& proto) {
  return !proto.unknown_fields().empty() || (proto.has_list() && SaysMore(proto.list())) ||
         (proto.has_shape() && SaysMore(proto.shape())) ||
         (proto.has_tensor() && SaysMore(proto.tensor())) ||
         (proto.has_func() && SaysMore(proto.func()));
}

// A tensor that is well formed but cannot be held passes through as it is.
absl::StatusOr<AttrValue> OpaqueOrError(const tf::AttrValue& proto, const absl::Status& status) {
  if (!absl::IsUnimplemented(status) && !absl::IsResourceExhausted(status)) return status;
  return AttrValue(OpaqueAttr{Serialized(proto)});
}

absl::StatusOr<FunctionRef> TakeFunctionRef(tf::NameAttrList& proto, RepeatBudget& budget) {
  ASSIGN_OR_RETURN(AttrMap attrs, TakeAttrs(*proto.mutable_attr(), budget));
  return FunctionRef{proto.name(), std::move(attrs)};
}

void FunctionRefToProto(const FunctionRef& function, tf::NameAttrList& proto) {
  proto.set_name(function.name);
  AttrsToProto(function.attrs, *proto.mutable_attr());
}

absl::StatusOr<AttrValue> TakeList(tf::AttrValue& value, RepeatBudget& budget) {
  tf::AttrValue::ListValue& proto = *value.mutable_list();
  AttrList list{.strings = {proto.s().begin(), proto.s().end()},
                .ints = {proto.i().begin(), proto.i().end()},
                .floats = {proto.f().begin(), proto.f().end()},
                .bools = {proto.b().begin(), proto.b().end()}};
  for (const int type : proto.type()) list.types.push_back(static_cast<DType>(type));
  for (const auto& shape : proto.shape()) list.shapes.push_back(ShapeFromProto(shape));
  for (const tf::TensorProto& item : proto.tensor()) {
    tf::TensorProto copy = item;  // A later item may yet make the whole list opaque.
    absl::StatusOr<Tensor> tensor = TakeTensor(copy, budget);
    if (!tensor.ok()) return OpaqueOrError(value, tensor.status());
    list.tensors.push_back(*std::move(tensor));
  }
  for (tf::NameAttrList& function : *proto.mutable_func()) {
    ASSIGN_OR_RETURN(list.functions.emplace_back(), TakeFunctionRef(function, budget));
  }
  return AttrValue(std::move(list));
}

void ListToProto(const AttrList& list, tf::AttrValue::ListValue& proto) {
  for (const std::string& item : list.strings) proto.add_s(item);
  for (const int64_t item : list.ints) proto.add_i(item);
  for (const float item : list.floats) proto.add_f(item);
  for (const bool item : list.bools) proto.add_b(item);
  for (const DType item : list.types) proto.add_type(static_cast<tf::DataType>(item));
  for (const Shape& item : list.shapes) ShapeToProto(item, *proto.add_shape());
  for (const Tensor& item : list.tensors) {
    TensorToProto(item, TensorEncoding::kCompact, *proto.add_tensor());
  }
  for (const FunctionRef& item : list.functions) FunctionRefToProto(item, *proto.add_func());
}

bool StillHolds(tf::AttrValue kept, const AttrValue* value) {
  RepeatBudget budget;
  const absl::StatusOr<AttrValue> original = TakeAttr(kept, budget);
  return value != nullptr && original.ok() && *original == *value;
}

}  // namespace

absl::StatusOr<AttrValue> TakeAttr(tf::AttrValue& proto, RepeatBudget& budget) {
  switch (proto.value_case()) {
    case tf::AttrValue::kS:
      return AttrValue(std::move(*proto.mutable_s()));
    case tf::AttrValue::kI:
      return AttrValue(proto.i());
    case tf::AttrValue::kF:
      return AttrValue(proto.f());
    case tf::AttrValue::kB:
      return AttrValue(proto.b());
    case tf::AttrValue::kType:
      return AttrValue(static_cast<DType>(proto.type()));
    case tf::AttrValue::kShape:
      return AttrValue(ShapeFromProto(proto.shape()));
    case tf::AttrValue::kPlaceholder:
      return AttrValue(AttrPlaceholder{proto.placeholder()});
    case tf::AttrValue::kList:
      return TakeList(proto, budget);
    case tf::AttrValue::kFunc: {
      ASSIGN_OR_RETURN(FunctionRef function, TakeFunctionRef(*proto.mutable_func(), budget));
      return AttrValue(std::move(function));
    }
    case tf::AttrValue::kTensor: {
      absl::StatusOr<Tensor> tensor = TakeTensor(*proto.mutable_tensor(), budget);
      if (!tensor.ok()) return OpaqueOrError(proto, tensor.status());
      return AttrValue(*std::move(tensor));
    }
    case tf::AttrValue::VALUE_NOT_SET:
      break;
  }
  return AttrValue();
}

void AttrToProto(const AttrValue& value, tf::AttrValue& proto) {
  if (const auto* type = value.As<DType>()) {
    proto.set_type(static_cast<tf::DataType>(*type));
  } else if (const auto* text = value.As<std::string>()) {
    proto.set_s(*text);
  } else if (const auto* integer = value.As<int64_t>()) {
    proto.set_i(*integer);
  } else if (const auto* real = value.As<float>()) {
    proto.set_f(*real);
  } else if (const auto* flag = value.As<bool>()) {
    proto.set_b(*flag);
  } else if (const auto* shape = value.As<Shape>()) {
    ShapeToProto(*shape, *proto.mutable_shape());
  } else if (const auto* tensor = value.As<Tensor>()) {
    TensorToProto(*tensor, TensorEncoding::kCompact, *proto.mutable_tensor());
  } else if (const auto* list = value.As<AttrList>()) {
    ListToProto(*list, *proto.mutable_list());
  } else if (const auto* function = value.As<FunctionRef>()) {
    FunctionRefToProto(*function, *proto.mutable_func());
  } else if (const auto* placeholder = value.As<AttrPlaceholder>()) {
    proto.set_placeholder(placeholder->name);
  } else if (const auto* opaque = value.As<OpaqueAttr>()) {
    MergeSerialized(opaque->bytes, proto);
  }
}

absl::StatusOr<AttrMap> TakeAttrs(AttrProtoMap& protos, RepeatBudget& budget) {
  // In order, so that the map only appends, and the budget and errors do not depend on hashing.
  absl::InlinedVector<AttrProtoMap::value_type*, 8> entries;
  for (auto& entry : protos) entries.push_back(&entry);
  std::ranges::sort(entries, [](const auto* a, const auto* b) { return a->first < b->first; });

  AttrMap attrs;
  std::vector<std::pair<std::string, tf::AttrValue>> kept;
  for (auto* entry : entries) {
    auto& [name, proto] = *entry;
    if (SaysMore(proto)) kept.emplace_back(name, proto);
    absl::StatusOr<AttrValue> value = TakeAttr(proto, budget);
    if (!value.ok()) return WithContext(value.status(), absl::StrCat("attr \"", name, "\""));
    attrs.Set(name, *std::move(value));
  }
  protos.clear();
  for (auto& [name, proto] : kept) protos[name] = std::move(proto);
  return attrs;
}

void AttrsToProto(const AttrMap& attrs, AttrProtoMap& protos) {
  for (auto kept = protos.begin(); kept != protos.end();) {
    kept = StillHolds(kept->second, attrs.Find(kept->first)) ? std::next(kept) : protos.erase(kept);
  }
  for (const auto& [name, value] : attrs.entries()) {
    const auto [entry, is_new] = protos.try_emplace(name);
    if (is_new) AttrToProto(value, entry->second);
  }
}

void AppendSerialized(const google::protobuf::MessageLite& message, std::string& bytes) {
  const size_t size = message.ByteSizeLong();
  if (size == 0) return;
  bytes.resize(bytes.size() + size);
  google::protobuf::io::ArrayOutputStream array(&bytes[bytes.size() - size], size);
  google::protobuf::io::CodedOutputStream output(&array);
  output.SetSerializationDeterministic(true);
  message.SerializeWithCachedSizes(&output);
}

std::string Serialized(const google::protobuf::MessageLite& message) {
  std::string bytes;
  AppendSerialized(message, bytes);
  return bytes;
}

void MergeSerialized(std::string_view bytes, google::protobuf::MessageLite& message) {
  if (bytes.empty()) return;
  // What was read once must be read again, however deeply the text format let it nest.
  constexpr int kDeeperThanAnyReader = 1000;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  input.SetRecursionLimit(kDeeperThanAnyReader);
  ABSL_CHECK(message.MergeFromCodedStream(&input));
}

}  // namespace graphopt
