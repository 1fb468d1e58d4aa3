// Random ops. The stateless ones have plain kernels, which read their seeds in each run.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// An input that says which numbers to draw: a seed, a key, a counter, or else a scalar.
absl::Status CheckSource(const ShapeContext& ctx, int input) {
  const std::string_view name = ArgumentName(ctx, input);
  if (name != "seed" && name != "key" && name != "counter") {
    return ctx.ShapeOfRank(input, 0).status();
  }
  if (name == "seed" && !IsIndex(ctx.dtype(input))) {
    return Invalid("seed must be i32 or i64, but is ", ctx.dtype(input));
  }
  ASSIGN_OR_RETURN(const Shape shape, ctx.ShapeOfRank(input, 1));
  const int64_t wanted = name == "key" ? 1 : 2;
  const Dim size = shape[0];
  if (!size.known() || size.Is(wanted) || (name == "counter" && size.value() > wanted)) {
    return absl::OkStatus();
  }
  return Invalid(name, " must have shape [", wanted, "], but has shape ", shape);
}

absl::Status RandomShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 1).status());
  for (int input = 1; input < ctx.num_inputs(); ++input) RETURN_IF_ERROR(CheckSource(ctx, input));
  ASSIGN_OR_RETURN(Shape shape, ShapeArgument(ctx, 0));
  return ctx.SetShape(std::move(shape));
}

absl::Status MultinomialShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Shape logits, ctx.ShapeOfRank(0, 2));
  RETURN_IF_ERROR(ctx.ShapeOfRank(1, 0).status());
  ASSIGN_OR_RETURN(const Dim samples, IntegerArgument(ctx, 1));
  if (samples.known() && samples.value() < 0) return Invalid("num_samples is negative: ", samples);
  if (logits[1].Is(0)) return Invalid("logits must have at least one class");
  if (ctx.num_inputs() > 2) RETURN_IF_ERROR(CheckSource(ctx, 2));
  return ctx.SetShape(Shape{logits[0], samples});
}

absl::Status StatelessShuffleShape(ShapeContext& ctx) {
  for (int input = 1; input < ctx.num_inputs(); ++input) RETURN_IF_ERROR(CheckSource(ctx, input));
  return UnchangedShape(ctx);
}

// A generator's state is a counter of two words, and a key.
absl::Status GeneratorSkipShape(ShapeContext& ctx) {
  return ctx.num_outputs() == 0 ? absl::OkStatus() : ctx.SetShape(Shape{3});
}

absl::Status KeyCounterShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckSource(ctx, 0));
  ctx.output(0).shape = Shape{1};
  ctx.output(1).shape = Shape{2};
  if (ctx.num_outputs() > 2) ctx.output(2).shape = Shape::Scalar();
  return absl::OkStatus();
}

absl::Status AlgorithmShape(ShapeContext& ctx) { return ctx.SetShape(Shape::Scalar()); }

}  // namespace

OpSpecs RandomOps() {
  OpSpecs specs = {
      {"RandomUniform", RandomShape},
      {"RandomUniformInt", RandomShape},
      {"RandomStandardNormal", RandomShape},
      {"TruncatedNormal", RandomShape},
      {"RandomShuffle", UnchangedShape},
      {"Multinomial", MultinomialShape},
      {"RngSkip", GeneratorSkipShape},
      {"RngReadAndSkip", GeneratorSkipShape},
      {"StatelessShuffle", StatelessShuffleShape, Trait::kCompilable},
      {"StatelessMultinomial", MultinomialShape, Trait::kCompilable},
      {"StatelessRandomGetAlg", AlgorithmShape},
      {"StatelessRandomGetKeyCounter", KeyCounterShape, Trait::kCompilable},
      {"StatelessRandomGetKeyCounterAlg", KeyCounterShape, Trait::kCompilable},
  };
  for (const char* name :
       {"StatelessRandomUniform", "StatelessRandomUniformV2", "StatelessRandomNormal",
        "StatelessRandomNormalV2", "StatelessTruncatedNormal", "StatelessTruncatedNormalV2",
        "StatelessRandomUniformInt", "StatelessRandomUniformIntV2", "StatelessRandomUniformFullInt",
        "StatelessRandomUniformFullIntV2"}) {
    specs.push_back({name, RandomShape, Trait::kCompilable});
  }
  return specs;
}

}  // namespace graphopt
