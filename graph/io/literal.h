#ifndef GRAPH_IO_LITERAL_H_
#define GRAPH_IO_LITERAL_H_

// The values of the notation. They are scanned first and typed later, as a Const's type follows
// its value.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/attr.h"

namespace graphopt {

struct Literal {
  enum class Form : uint8_t {
    kWord,    // 1.5, true, f32, SAME, ?
    kQuoted,  // "text", which `text` holds without its escapes.
    kList,    // [items]
    kPair,    // (real, imaginary)
    kTensor,  // f32[2] [1, 2]: `text` is the dtype, and the items are the sizes and the values.
  };

  Form form = Form::kWord;
  std::string text;
  std::vector<Literal> items;
};

// Reads tokens. White space before them is skipped. So are comments, from `#` to the line's end.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool AtEnd();
  bool Sees(char symbol);
  bool Consume(char symbol);
  absl::Status Expect(char symbol);
  // A name or a number. Empty if none is next.
  std::string_view Word();
  // All up to the next white space or comment.
  std::string_view Run();
  absl::StatusOr<Literal> Value() { return NestedValue(0); }
  // Says that `wanted` was expected, and what came instead.
  absl::Status Unexpected(std::string_view wanted);

 private:
  absl::StatusOr<Literal> NestedValue(int depth);
  absl::StatusOr<Literal> Quoted();
  absl::StatusOr<Literal> Items(Literal::Form form, char closer, int depth);

  std::string_view rest_;
};

absl::StatusOr<DType> ToDType(std::string_view word);
// [2,?], or [*] for an unknown rank.
absl::StatusOr<Shape> ToShape(const Literal& sizes);
// Without a dtype, the values' look decides. Without a shape, their nesting does.
absl::StatusOr<Tensor> ToTensor(const Literal& values, std::optional<DType> dtype,
                                const std::optional<Shape>& shape);
// `kind` is as in an AttrDef. If it is empty, the value's look decides.
absl::StatusOr<AttrValue> ToAttr(const Literal& value, std::string_view kind);

}  // namespace graphopt

#endif  // GRAPH_IO_LITERAL_H_
