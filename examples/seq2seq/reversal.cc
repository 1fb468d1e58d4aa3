#include "examples/seq2seq/reversal.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <ostream>
#include <random>
#include <ranges>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "examples/seq2seq/model.h"

namespace seq2seq {

using namespace graphopt::api;  // NOLINT(*-using-namespace)

namespace {

constexpr int kLetters = 20;
constexpr int kShortest = 4;
constexpr int kLongest = 10;

struct Batch {
  Array source;
  Array target;
};

// Sequences whose letters add up to a multiple of 8 are held out, so that training never sees them.
Batch NewBatch(int size, bool held_out, std::mt19937& random) {
  std::vector<double> source;
  std::vector<double> target;
  for (int row = 0; row < size;) {
    std::vector<int> letters(kShortest + (random() % (kLongest - kShortest + 1)));
    for (int& letter : letters) letter = kFirstSymbol + static_cast<int>(random() % kLetters);
    if ((std::accumulate(letters.begin(), letters.end(), 0) % 8 == 0) != held_out) continue;
    ++row;
    source.insert(source.end(), letters.begin(), letters.end());
    source.resize(size_t{kLongest} * row, kPad);
    target.insert(target.end(), letters.rbegin(), letters.rend());
    target.push_back(kEnd);
    target.resize(size_t{kLongest + 1} * row, kPad);
  }
  return {Constant({size, kLongest}, source, graphopt::DType::kInt32),
          Constant({size, kLongest + 1}, target, graphopt::DType::kInt32)};
}

std::string FirstRow(const Array& tokens) {
  std::string text;
  const auto rows = tokens.tensor();
  for (const int token : rows.flat<int>().first(rows.dims()[1])) {
    if (token < kFirstSymbol) break;
    text.push_back(static_cast<char>('a' + token - kFirstSymbol));
  }
  return text;
}

}  // namespace

Outcome LearnToReverse(Precision dtype, int steps, int64_t seed, std::ostream& log) {
  constexpr int kBatch = 64;
  constexpr int kWidth = 64;
  constexpr int kReportPeriod = 100;
  constexpr double kRate = 5e-3;
  const ModelParams params = {
      .defaults = {.dtype = dtype, .initializer = GlorotUniform(seed), .regularizer = L2(1e-6)},
      .encoder = {.name = "encoder", .vocabulary = kFirstSymbol + kLetters, .width = kWidth},
      .decoder = {.name = "decoder",
                  .vocabulary = kFirstSymbol + kLetters,
                  .width = kWidth,
                  .dropout = 0.1}};
  Weights weights;
  const Model training(params, Mode::kTrain, weights);
  const Model evaluation(params, Mode::kEval, weights);
  const Model inference(params, Mode::kInfer, weights);
  const auto all = std::views::values(weights);
  const Variables variables(all.begin(), all.end());
  const std::unique_ptr<Optimizer> optimizer =
      dtype == Precision::kMixed ? std::make_unique<MixedPrecision>(Adam(kRate)) : Adam(kRate);
  const Function train("train", [&](const Array& source, const Array& target) {
    return optimizer->Minimize([&] { return training.Loss(source, target); }, variables);
  });

  std::mt19937 random(seed);
  const Batch unseen = NewBatch(1000, /*held_out=*/true, random);
  const Function evaluate("evaluate",
                          [&] { return evaluation.Loss(unseen.source, unseen.target); });
  for (int step = 1; step <= steps; ++step) {
    optimizer->learning_rate().Assign(
        Scalar(kRate * std::min(1.0, 2.0 * (steps + 1 - step) / steps)));
    const Batch batch = NewBatch(kBatch, /*held_out=*/false, random);
    const double loss = train(batch.source, batch.target).item();
    if (step % kReportPeriod != 0) continue;
    log << absl::StrFormat("step %d of %d: loss %.4f, on unseen sequences %.4f\n", step, steps,
                           loss, evaluate().item())
        << std::flush;
  }

  const Array answers = inference.Infer(unseen.source);
  const Array counts = Cast(NotEqual(unseen.target, kPad), graphopt::DType::kFloat);
  return {(Sum(Where(Equal(answers, unseen.target), counts, 0)) / Sum(counts)).item(),
          absl::StrCat(FirstRow(unseen.source), " -> ", FirstRow(answers))};
}

}  // namespace seq2seq
