#ifndef GRAPH_SHAPE_H_
#define GRAPH_SHAPE_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "graph/tensor.h"

namespace graphopt {

// An integer that may not be known before a run: a number, a symbol or an anonymous unknown.
// Two uses of one symbol have the same value in any one run. As a size it is never negative; as an
// element of a shape tensor it may be (the -1 of a Reshape is a known number).
class Dim {
 public:
  Dim() = default;  // Anonymous. A graph gives such a size a symbol of its own.
  Dim(int64_t value) : value_(value), kind_(Kind::kNumber) {}  // NOLINT(*-explicit-*)
  static Dim Symbol(int64_t id) { return {id, Kind::kSymbol}; }

  bool known() const { return kind_ == Kind::kNumber; }
  bool anonymous() const { return kind_ == Kind::kAnonymous; }
  int64_t value() const { return value_; }  // Of a known one.
  bool Is(int64_t number) const { return known() && value_ == number; }

  // The same description. Use ProvablyEqual to ask about the values.
  bool operator==(const Dim&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Dim& dim) {
    return H::combine(std::move(hash), dim.value_, dim.kind_);
  }
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Dim& dim) {
    sink.Append(dim.known() ? std::to_string(dim.value_) : "?");
  }

 private:
  enum class Kind : uint8_t { kAnonymous, kNumber, kSymbol };
  Dim(int64_t value, Kind kind) : value_(value), kind_(kind) {}

  int64_t value_ = 0;
  Kind kind_ = Kind::kAnonymous;
};

using DimVector = absl::InlinedVector<Dim, 4>;

inline bool ProvablyEqual(Dim a, Dim b) { return a == b && !a.anonymous(); }
// The more telling of two sizes that must be equal, or nothing if they cannot be.
std::optional<Dim> Unify(Dim a, Dim b);
// Adding 0 and multiplying by 1 keep a symbol. A result that overflows is unknown.
Dim operator+(Dim a, Dim b);
Dim operator*(Dim a, Dim b);

// What is known of a tensor's sizes.
class Shape {
 public:
  Shape() = default;  // Unknown rank. Note that `Shape{}` is this too, and no scalar.
  Shape(std::initializer_list<Dim> dims) : dims_(dims), has_rank_(true) {}
  explicit Shape(DimVector dims) : dims_(std::move(dims)), has_rank_(true) {}
  static Shape Scalar() { return Shape(DimVector()); }
  static Shape OfRank(int rank) { return Shape(DimVector(rank)); }
  // Negative sizes stand for unknown ones, as in a TensorShapeProto.
  static Shape Of(std::span<const int64_t> sizes);

  bool has_rank() const { return has_rank_; }
  int rank() const { return has_rank_ ? static_cast<int>(dims_.size()) : -1; }
  const DimVector& dims() const { return dims_; }
  // Negative axes count from the end.
  Dim operator[](int axis) const { return dims_[axis < 0 ? axis + rank() : axis]; }
  Dim& operator[](int axis) { return dims_[axis < 0 ? axis + rank() : axis]; }

  bool fully_known() const;
  // The sizes, with -1 for unknown ones.
  Dims Sizes() const;
  Dim ElementCount() const;
  // Whether a tensor of these sizes could have this shape, taking each dimension by itself.
  bool Admits(std::span<const int64_t> sizes) const;

  // The same description. Use ProvablyEqual to ask about the tensors.
  bool operator==(const Shape&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Shape& shape) {
    return H::combine(std::move(hash), shape.dims_, shape.has_rank_);
  }
  // "[?,3]", or "[*]" for an unknown rank.
  std::string ToString() const;
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Shape& shape) {
    sink.Append(shape.ToString());
  }

 private:
  DimVector dims_;
  bool has_rank_ = false;
};

bool ProvablyEqual(const Shape& a, const Shape& b);
std::optional<Shape> Unify(const Shape& a, const Shape& b);
// The result of NumPy broadcasting, or nothing if the shapes cannot broadcast.
std::optional<Shape> Broadcast(const Shape& a, const Shape& b);

// What is known of a tensor before a run.
struct ValueType {
  // Longer index tensors are not followed element by element.
  static constexpr int kMaxElements = 64;

  // Everything about `tensor`.
  static ValueType Of(const Tensor& tensor);

  DType dtype = DType::kUnknown;
  Shape shape;
  bool is_ref = false;  // A reference to a variable, whose value changes between reads.
  Tensor constant;      // Valid if the value is known.
  // The elements of an index scalar or vector that is not constant, such as the result of Shape.
  std::optional<DimVector> elements;
  // For a handle: the shape of the variable, or of the list's items. It has no symbols, as the
  // sizes that it leaves open may differ from one read to the next.
  Shape held_shape;

  // Whether both say the same.
  bool operator==(const ValueType& other) const;
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const ValueType& type) {
    sink.Append(NameOf(type.dtype) + type.shape.ToString());
  }
};

}  // namespace graphopt

#endif  // GRAPH_SHAPE_H_
