#include "graph/ops/einsum.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::StatusOr<std::string> ParseSubscripts(std::string_view text) {
  const auto periods = std::ranges::count(text, '.');
  if (periods != (absl::StrContains(text, "...") ? 3 : 0)) {
    return Invalid("the periods of \"", text, "\" are not one ellipsis");
  }
  std::string subscripts = absl::StrReplaceAll(text, {{"...", "."}});
  if (subscripts.size() > kMaxRank) return Invalid("there are over ", kMaxRank, " subscripts");
  return subscripts;
}

std::string Spelt(std::string_view text) { return absl::StrReplaceAll(text, {{".", "..."}}); }

int NamedAxisCount(std::string_view subscripts) {
  return static_cast<int>(subscripts.size()) - (HasEllipsis(subscripts) ? 1 : 0);
}

Dims LabelsOf(std::string_view subscripts, int ellipsis_rank) {
  Dims labels;
  for (const char subscript : subscripts) {
    if (subscript == EinsumEquation::kEllipsis) {
      for (int label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
    } else {
      labels.push_back(static_cast<unsigned char>(subscript));
    }
  }
  return labels;
}

// The one size of two axes with this label.
absl::StatusOr<Dim> CommonSize(int64_t label, Dim a, Dim b) {
  if (EinsumLabels::IsBroadcast(label)) {
    if (const std::optional<Shape> both = Broadcast(Shape{a}, Shape{b})) return (*both)[0];
    return Invalid("the sizes ", a, " and ", b, " under the ellipses do not broadcast");
  }
  if (const std::optional<Dim> size = Unify(a, b)) return *size;
  return Invalid("the axes labelled ", std::string(1, static_cast<char>(label)), " have sizes ", a,
                 " and ", b);
}

absl::Status EinsumShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const EinsumEquation equation,
                   EinsumEquation::Parse(ctx.attrs().String("equation")));
  if (std::ssize(equation.inputs) != ctx.num_inputs()) {
    return Invalid("the equation has ", equation.inputs.size(), " operands, but the node has ",
                   ctx.num_inputs());
  }
  std::vector<int> ranks(ctx.num_inputs());
  for (int i = 0; i < ctx.num_inputs(); ++i) {
    const std::string& subscripts = equation.inputs[i];
    const bool has_rank = ctx.shape(i).has_rank();
    if (!has_rank && HasEllipsis(subscripts) && HasEllipsis(equation.output)) {
      return absl::OkStatus();
    }
    ranks[i] = has_rank ? ctx.shape(i).rank() : NamedAxisCount(subscripts);
  }
  ASSIGN_OR_RETURN(const EinsumLabels labels, equation.LabelAxes(ranks));
  absl::flat_hash_map<int64_t, Dim> sizes;
  for (int i = 0; i < ctx.num_inputs(); ++i) {
    ASSIGN_OR_RETURN(const Shape shape, ctx.ShapeOfRank(i, ranks[i]));
    for (int axis = 0; axis < ranks[i]; ++axis) {
      const auto [entry, is_new] = sizes.try_emplace(labels.inputs[i][axis], shape[axis]);
      if (is_new) continue;
      ASSIGN_OR_RETURN(entry->second, CommonSize(entry->first, entry->second, shape[axis]));
    }
  }
  DimVector dims;
  for (const int64_t label : labels.output) dims.push_back(sizes.at(label));
  return ctx.SetShape(Shape(std::move(dims)));
}

}  // namespace

absl::StatusOr<EinsumEquation> EinsumEquation::Parse(std::string_view text) {
  const std::vector<std::string_view> sides = absl::StrSplit(text, "->");
  if (sides.size() != 2) return Invalid("the equation \"", text, "\" must have one \"->\"");
  EinsumEquation equation;
  for (const std::string_view operand : absl::StrSplit(sides[0], ',')) {
    if (equation.inputs.size() == 2) {
      return Invalid("the equation \"", text, "\" has more than two operands");
    }
    ASSIGN_OR_RETURN(equation.inputs.emplace_back(), ParseSubscripts(operand));
  }
  ASSIGN_OR_RETURN(equation.output, ParseSubscripts(sides[1]));
  for (const char label : equation.output) {
    if (label == kEllipsis || (label != ',' && absl::StrContains(sides[0], label))) continue;
    return Invalid("no operand of \"", text, "\" has the result's label ", std::string(1, label));
  }
  return equation;
}

std::string EinsumEquation::ToString() const {
  return Spelt(absl::StrCat(absl::StrJoin(inputs, ","), "->", output));
}

absl::StatusOr<EinsumLabels> EinsumEquation::LabelAxes(std::span<const int> ranks) const {
  EinsumLabels labels;
  int broadcast_rank = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int ellipsis_rank = ranks[i] - NamedAxisCount(inputs[i]);
    if (ellipsis_rank < 0 || (ellipsis_rank > 0 && !HasEllipsis(inputs[i]))) {
      return Invalid("the subscripts \"", Spelt(inputs[i]), "\" do not fit operand ", i,
                     ", which has rank ", ranks[i]);
    }
    labels.inputs.push_back(LabelsOf(inputs[i], ellipsis_rank));
    broadcast_rank = std::max(broadcast_rank, ellipsis_rank);
  }
  if (broadcast_rank > 0 && !HasEllipsis(output)) {
    return Invalid("the result of \"", ToString(), "\" needs an ellipsis for ", broadcast_rank,
                   " axes");
  }
  labels.output = LabelsOf(output, broadcast_rank);
  if (labels.output.size() > kMaxRank) {
    return Invalid("rank ", labels.output.size(), " is over ", kMaxRank);
  }
  return labels;
}

OpSpecs EinsumOps() { return {{"Einsum", EinsumShape, Trait::kCompilable}}; }

}  // namespace graphopt
