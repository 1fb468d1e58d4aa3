// Trains an encoder and a decoder to reverse sequences.

#include <cstdint>
#include <iostream>
#include <map>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_format.h"
#include "examples/seq2seq/reversal.h"

ABSL_FLAG(std::string, dtype, "float32", "float32, float16 or mixed.");
ABSL_FLAG(int, steps, 800, "How many steps to train.");
ABSL_FLAG(int64_t, seed, 1, "Of the weights and the sequences.");

int main(int argc, char** argv) {
  using seq2seq::Precision;
  absl::SetProgramUsageMessage("Trains an encoder and a decoder to reverse sequences.");
  absl::ParseCommandLine(argc, argv);
  const std::map<std::string, Precision> dtypes = {{"float32", Precision::kFloat32},
                                                   {"float16", Precision::kFloat16},
                                                   {"mixed", Precision::kMixed}};
  const auto dtype = dtypes.find(absl::GetFlag(FLAGS_dtype));
  if (dtype == dtypes.end()) {
    std::cerr << "error: --dtype takes float32, float16 or mixed\n";
    return 2;
  }
  const auto [accuracy, example] = seq2seq::LearnToReverse(
      dtype->second, absl::GetFlag(FLAGS_steps), absl::GetFlag(FLAGS_seed), std::cout);
  absl::PrintF("%s\n%.2f%% of the tokens of unseen sequences are right\n", example, 100 * accuracy);
}
