#ifndef TESTS_END_TO_END_HARNESS_H_
#define TESTS_END_TO_END_HARNESS_H_

// Runs the real binary, as a user would, in a folder of each test's own.

#include <sys/types.h>

#include <cstdio>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace graphopt {

struct Outcome {
  int exit_status;  // Minus the signal's number, if one ended the process.
  std::string out;
  std::string err;
};

void PrintTo(const Outcome& outcome, std::ostream* out);

// Exit status 0, and each of `parts` somewhere on standard output.
testing::Matcher<const Outcome&> Prints(const std::vector<std::string>& parts);
// That exit status, and each of `parts` somewhere on standard error.
testing::Matcher<const Outcome&> Fails(int exit_status, const std::vector<std::string>& parts);

class Process {
 public:
  explicit Process(const std::vector<std::string>& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();  // Kills it if it still runs.

  // From standard output, without the newline.
  std::string ReadLine();
  void Signal(int number) const;
  Outcome Wait();

 private:
  pid_t id_ = 0;
  FILE* out_ = nullptr;
  FILE* err_ = nullptr;
};

// The absolute path of a file that the test target lists as data.
std::string DataFile(std::string_view path);
std::string GraphoptBinary();

Outcome Graphopt(std::vector<std::string> arguments);

// `graphopt optimize MODEL --fetch=y FLAGS`.
Outcome OptimizeY(const std::string& model, std::vector<std::string> flags);

void Write(const std::string& path, std::string_view contents);
std::string Read(const std::string& path);
// These two take the notation of graph/io/notation.h.
void WriteGraph(const std::string& path, std::string_view notation);
void WriteTensor(const std::string& path, std::string_view notation);

// Each test starts in a folder that holds only model.pb, in which y = 6 * x * transpose(w), and its
// feeds x.npy and w.npy.
class EndToEndTest : public testing::Test {
 protected:
  void SetUp() override;
};

}  // namespace graphopt

#endif  // TESTS_END_TO_END_HARNESS_H_
