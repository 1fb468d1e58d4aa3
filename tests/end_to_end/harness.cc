#include "tests/end_to_end/harness.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <utility>

#include "absl/log/absl_check.h"
#include "graph/io/file.h"
#include "graph/io/graph_file.h"
#include "graph/io/notation.h"
#include "graph/io/npy.h"
#include "graph/link.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;

const fs::path kRunfiles = fs::current_path();

std::string ReadUpTo(FILE* stream, int last) {
  std::string text;
  for (int byte = std::getc(stream); byte != last && byte != EOF; byte = std::getc(stream)) {
    text += static_cast<char>(byte);
  }
  return text;
}

testing::Matcher<const Outcome&> EndsWith(int exit_status, std::string Outcome::* stream,
                                          const std::vector<std::string>& parts) {
  std::vector<testing::Matcher<const Outcome&>> all = {
      testing::Field("exit_status", &Outcome::exit_status, exit_status)};
  for (const std::string& part : parts) {
    all.emplace_back(testing::Field(stream, testing::HasSubstr(part)));
  }
  return testing::AllOfArray(all);
}

}  // namespace

void PrintTo(const Outcome& outcome, std::ostream* out) {
  *out << "exit status " << outcome.exit_status << "\n-- stdout\n"
       << outcome.out << "-- stderr\n"
       << outcome.err;
}

testing::Matcher<const Outcome&> Prints(const std::vector<std::string>& parts) {
  return EndsWith(0, &Outcome::out, parts);
}

testing::Matcher<const Outcome&> Fails(int exit_status, const std::vector<std::string>& parts) {
  return EndsWith(exit_status, &Outcome::err, parts);
}

Process::Process(const std::vector<std::string>& command) : err_(std::tmpfile()) {
  std::array<int, 2> pipe_ends{};
  ABSL_PCHECK(err_ != nullptr && pipe2(pipe_ends.data(), O_CLOEXEC) == 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(err_), STDERR_FILENO);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  ABSL_CHECK_EQ(posix_spawn(&id_, words[0], &actions, nullptr, words.data(), environ), 0)
      << command[0];
  posix_spawn_file_actions_destroy(&actions);
  close(pipe_ends[1]);
  out_ = fdopen(pipe_ends[0], "r");
}

Process::~Process() {
  if (id_ != 0) {
    Signal(SIGKILL);
    Wait();
  }
  std::fclose(out_);
  std::fclose(err_);
}

std::string Process::ReadLine() { return ReadUpTo(out_, '\n'); }

void Process::Signal(int number) const {
  ABSL_CHECK_NE(id_, 0);
  kill(id_, number);
}

Outcome Process::Wait() {
  std::string out = ReadUpTo(out_, EOF);
  int status = 0;
  waitpid(std::exchange(id_, 0), &status, 0);
  ABSL_PCHECK(std::fseek(err_, 0, SEEK_SET) == 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), std::move(out),
          ReadUpTo(err_, EOF)};
}

std::string DataFile(std::string_view path) { return kRunfiles / path; }

std::string GraphoptBinary() { return DataFile("tools/graphopt"); }

Outcome Graphopt(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), GraphoptBinary());
  return Process(arguments).Wait();
}

Outcome OptimizeY(const std::string& model, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"optimize", model, "--fetch=y"});
  return Graphopt(std::move(flags));
}

void Write(const std::string& path, std::string_view contents) {
  ABSL_CHECK_OK(WriteFile(path, contents));
}

std::string Read(const std::string& path) { return ReadFile(path).value(); }

void WriteGraph(const std::string& path, std::string_view notation) {
  const Graph graph = Link(ParseNotation(notation).value()).value();
  ABSL_CHECK_OK(WriteGraphFile(Unlink(graph).value(), path));
}

void WriteTensor(const std::string& path, std::string_view notation) {
  ABSL_CHECK_OK(WriteNpy(ParseTensor(notation).value(), path));
}

void EndToEndTest::SetUp() {
  std::string folder = testing::TempDir() + "end_to_end_XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  fs::current_path(folder);
  WriteGraph("model.pb", R"(
    x = Placeholder() : f32[?,2]
    w = Placeholder() : f32[2,2]
    perm = Const([1, 0]) : i32[2]
    two = Const(2) : f32[]
    three = Const(3) : f32[]
    six = Mul(two, three)
    transposed = Transpose(w, perm)
    product = MatMul(x, transposed)
    y = Mul(product, six)
  )");
  WriteTensor("x.npy", "f32[1,2] [[1, 2]]");
  WriteTensor("w.npy", "f32[2,2] [[0, 1], [3, 0]]");
}

}  // namespace graphopt
