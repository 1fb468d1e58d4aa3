// Checks every registered gradient against finite differences.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "executor/session.h"
#include "graph/autodiff/backprop.h"
#include "graph/autodiff/registry.h"
#include "graph/io/notation.h"
#include "graph/link.h"
#include "graph/status_macros.h"
#include "gtest/gtest.h"

namespace graphopt {
namespace {

// A line of a file in gradient_cases/, whose README explains the fields.
struct Case {
  std::string call;
  double low = -1;
  double high = 1;
  double step = 1e-6;
  double tolerance = 1e-6;
  std::set<int> seeded;  // Empty for all results.
  bool stops = false;
  bool nested = false;
  bool given = false;

  std::string op() const { return call.substr(0, call.find('(')); }
};

void ParseCase(std::string_view line, std::vector<Case>& cases) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(line, " | ");
  Case parsed{.call = parts.first};
  if (absl::StrContains(parsed.call, "f32")) {
    parsed.step = 4e-3;
    parsed.tolerance = 5e-3;
  }
  const std::map<std::string, bool*> flags = {
      {"stops", &parsed.stops}, {"nested", &parsed.nested}, {"given", &parsed.given}};
  for (const std::string_view option : absl::StrSplit(parts.second, ' ', absl::SkipEmpty())) {
    const auto [key, value] = std::pair<std::string, std::string>(absl::StrSplit(option, '='));
    if (key == "low") {
      parsed.low = std::stod(value);
    } else if (key == "high") {
      parsed.high = std::stod(value);
    } else if (key == "seed") {
      parsed.seeded.insert(std::stoi(value));
    } else {
      ASSERT_TRUE(flags.contains(key)) << line;
      *flags.at(key) = true;
    }
  }
  absl::StrReplaceAll({{"$[", "$f64["}}, &parsed.call);
  cases.push_back(std::move(parsed));
}

std::vector<Case> AllCases() {
  std::vector<Case> cases;
  const std::filesystem::directory_iterator folder("tests/gradient_cases");
  for (const auto& path : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    std::ifstream file(path);
    for (std::string line; path.extension() == ".txt" && std::getline(file, line);) {
      if (!line.empty() && !line.starts_with('#')) ParseCase(line, cases);
    }
  }
  return cases;
}

// Integers have no gradient, and do not count.
int64_t CountNumbers(const Tensor& tensor) {
  return IsFloating(tensor.dtype()) ? tensor.size() : 0;
}

void SetNumber(const Tensor& tensor, int64_t i, double value) {
  if (tensor.dtype() == DType::kFloat) {
    tensor.data<float>()[i] = static_cast<float>(value);
  } else {
    tensor.data<double>()[i] = value;
  }
}

Tensor Zeros(DType dtype, const Dims& dims) {
  const Tensor zeros = Tensor::Allocate(dtype, dims).value();
  std::fill_n(zeros.data<char>(), zeros.byte_size(), 0);
  return zeros;
}

Tensor Moved(const Tensor& tensor, int64_t i, double step) {
  const Tensor moved = Zeros(tensor.dtype(), tensor.dims());
  std::copy_n(tensor.data<char>(), tensor.byte_size(), moved.data<char>());
  SetNumber(moved, i, tensor.DoubleAt(i) + step);
  return moved;
}

// One node, whose gradients are built in two ways: by AddGradients where all shapes are known, and
// by a SymbolicGradient where not even ranks are.
class Check {
 public:
  Check(Case c, bool known_shapes) : case_(std::move(c)), known_shapes_(known_shapes) {}

  absl::Status Run() {
    RETURN_IF_ERROR(BuildForward());
    RETURN_IF_ERROR(CheckNode());
    return case_.nested && !known_shapes_ ? CheckNode() : absl::OkStatus();
  }

 private:
  Tensor Random(DType dtype, const Dims& dims, double low, double high) {
    const Tensor tensor = Zeros(dtype, dims);
    for (int64_t i = 0; i < CountNumbers(tensor); ++i) {
      SetNumber(tensor, i, low + (high - low) * std::ldexp(random_(), -32));
    }
    return tensor;
  }

  Value Feed(const Tensor& tensor) {
    const Shape shape = known_shapes_ ? Shape::Of(tensor.dims()) : Shape();
    feeds_.push_back(tensor);
    feed_names_.push_back(absl::StrCat("x", feed_names_.size()));
    const AttrMap attrs = {{"dtype", tensor.dtype()}, {"shape", shape}};
    return graph_.AddNode(feed_names_.back(), "Placeholder", {}, attrs).value()->output();
  }

  Value AddInput(const Tensor& given, bool random) {
    if (random) return Feed(Random(given.dtype(), given.dims(), case_.low, case_.high));
    return case_.given ? Feed(given) : graph_.AddConst("constant", given)->output();
  }

  // An op on a variable gets one that holds its input 0, so the gradient is that of the handle.
  absl::Status AddVariable(NodeSpec& read) {
    const std::string value = read.inputs[0];
    const std::string text = absl::StrCat("handle = VarHandleOp(shape=[*], dtype=f64)\n",
                                          "write = AssignVariableOp(handle, ", value, ")\n",
                                          "variable = Identity(handle, ^write)");
    ASSIGN_OR_RETURN(GraphSpec spec, ParseNotation(text));
    read.inputs[0] = "variable";
    return LinkInto(graph_, std::move(spec.nodes));
  }

  absl::Status BuildForward() {
    std::string call = case_.call;
    for (size_t start; (start = call.find_first_of("${")) != std::string::npos;) {
      const bool varies = call[start] == '$';
      const size_t length = call.find(varies ? ']' : '}', start) - start;
      const std::string text = call.substr(start + 1, length - 1);
      ASSIGN_OR_RETURN(const Tensor given, ParseTensor(varies ? text + "] 0" : text));
      const Value input = AddInput(given, varies);
      call.replace(start, length + 1, input.name());
    }
    ASSIGN_OR_RETURN(GraphSpec spec, ParseNotation("y = " + call));
    if (graph_.ResolveOp(case_.op()).inputs[0].type == DType::kResource) {
      RETURN_IF_ERROR(AddVariable(spec.nodes[0]));
    }
    RETURN_IF_ERROR(LinkInto(graph_, std::move(spec.nodes)));
    node_ = graph_.Find("y");
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Tensor>> Fetch(Session& session, std::span<const Value> values) const {
    Endpoints endpoints{.feeds = feed_names_};
    for (const Value value : values) endpoints.fetches.push_back(value.name());
    ASSIGN_OR_RETURN(const auto callable, session.Prepare(endpoints));
    return callable->Run(feeds_, {});
  }

  Session NewSession() const { return {graph_.Clone(), {.verify = true, .jit = Jit::kOff}}; }

  Value Held(Value input) const {
    return input.dtype() == DType::kResource ? graph_.Find("write")->input(1) : input;
  }

  // One for each input of the node.
  absl::StatusOr<std::vector<Value>> AddGradients(std::span<const autodiff::Seed> seeds) {
    std::vector<autodiff::Source> sources;
    AttrList dtypes;
    for (const Value input : node_->inputs()) {
      sources.push_back({input, Held(input).dtype()});
      dtypes.types.push_back(Held(input).dtype());
    }
    if (known_shapes_) return autodiff::AddGradients(graph_, seeds, sources);
    std::vector<Value> inputs(node_->inputs().begin(), node_->inputs().end());
    for (const autodiff::Seed& seed : seeds) inputs.push_back(seed.gradient);
    const AttrMap attrs = {{"f", FunctionRef{node_->op().name, node_->attrs()}}, {"Tout", dtypes}};
    ASSIGN_OR_RETURN(node_,
                     graph_.AddNode(graph_.UnusedName("dx"), "SymbolicGradient", inputs, attrs));
    return ResultsOf(*node_);
  }

  static std::vector<Value> ResultsOf(Node& node) {
    std::vector<Value> results(node.num_outputs());
    for (int port = 0; port < node.num_outputs(); ++port) results[port] = node.output(port);
    return results;
  }

  // Leaves `node_` at the SymbolicGradient, if it made one.
  absl::Status CheckNode() {
    const Node& node = *node_;
    results_ = ResultsOf(*node_);
    Session forward = NewSession();
    ASSIGN_OR_RETURN(weights_, Fetch(forward, results_));
    std::vector<autodiff::Seed> seeds;
    for (int port = 0; port < node.num_outputs(); ++port) {
      const double range = case_.seeded.empty() || case_.seeded.contains(port) ? 1 : 0;
      weights_[port] = Random(weights_[port].dtype(), weights_[port].dims(), -range, range);
      seeds.push_back({results_[port], Feed(weights_[port])});
    }
    ASSIGN_OR_RETURN(const std::vector<Value> gradients, AddGradients(seeds));
    Session session = NewSession();
    for (int i = 0; i < node.num_inputs(); ++i) {
      const auto feed = std::ranges::find(feed_names_, Held(node.input(i)).name());
      if (feed == feed_names_.end() || IsInteger(node.input(i).dtype())) continue;
      ASSIGN_OR_RETURN(const std::vector<Tensor> gradient, Fetch(session, {&gradients[i], 1}));
      RETURN_IF_ERROR(WithContext(Compare(session, feeds_[feed - feed_names_.begin()], gradient[0]),
                                  absl::StrCat("input ", i, " of ", node.op().name)));
    }
    return absl::OkStatus();
  }

  // The sum of the results' numbers, each times its weight.
  absl::StatusOr<double> Loss(Session& session) const {
    ASSIGN_OR_RETURN(const std::vector<Tensor> results, Fetch(session, results_));
    double loss = 0;
    for (size_t port = 0; port < results.size(); ++port) {
      for (int64_t i = 0; i < CountNumbers(results[port]); ++i) {
        const double weight = weights_[port].DoubleAt(i);
        if (weight != 0) loss += weight * results[port].DoubleAt(i);
      }
    }
    return loss;
  }

  absl::Status Compare(Session& session, Tensor& feed, const Tensor& gradient) const {
    const Tensor x = feed;
    if (gradient.dtype() != x.dtype() || gradient.dims() != x.dims()) {
      return Invalid("the gradient of ", x, " is ", gradient);
    }
    for (int64_t i = 0; i < CountNumbers(x); ++i) {
      feed = Moved(x, i, case_.step);
      ASSIGN_OR_RETURN(const double above, Loss(session));
      feed = Moved(x, i, -case_.step);
      ASSIGN_OR_RETURN(const double below, Loss(session));
      feed = x;
      const double want = case_.stops ? 0 : (above - below) / (2 * case_.step);
      const double got = gradient.DoubleAt(i);
      if (!(std::abs(got - want) <= case_.tolerance * (1 + std::abs(want)))) {
        return Invalid("number ", i, " of the gradient is ", got, ", not ", want);
      }
    }
    return absl::OkStatus();
  }

  Case case_;
  bool known_shapes_;
  std::mt19937 random_{1};
  Graph graph_{GraphHeader{.producer = 22}};
  Node* node_ = nullptr;
  std::vector<std::string> feed_names_;
  std::vector<Tensor> feeds_;
  std::vector<Value> results_;
  std::vector<Tensor> weights_;
};

TEST(Gradients, MatchFiniteDifferences) {
  for (const Case& c : AllCases()) {
    for (const bool known_shapes : {true, false}) {
      const absl::Status status = Check(c, known_shapes).Run();
      EXPECT_TRUE(status.ok()) << c.call << (known_shapes ? "" : ", ranks unknown") << ": "
                               << status;
    }
  }
}

TEST(Gradients, EachHasACase) {
  std::set<std::string> checked;
  for (const Case& c : AllCases()) checked.insert(c.op());
  for (const std::string_view op : autodiff::OpsWithGradients()) {
    EXPECT_TRUE(checked.contains(std::string(op))) << op << " is not in gradient_cases/";
  }
}

}  // namespace
}  // namespace graphopt
