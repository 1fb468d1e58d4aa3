// Seeded random graphs must give the same bits compiled as by their plain kernels. Values stay
// small integers, so that every order of summing is exact.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "executor/test_support.h"

namespace graphopt {
namespace {

AttrList Ints(std::vector<int64_t> values) { return {.ints = std::move(values)}; }

class RandomGraph {
 public:
  explicit RandomGraph(int seed) : random_(seed) {
    Dims dims;
    for (int rank = Pick(1, 4); rank > 0; --rank) dims.push_back(Pick(1, 6));
    if (Pick(0, 1) == 0) dims.back() = std::array{17, 32, 67, 130, 1100}[Pick(0, 4)];
    if (seed % 3 == 0) dims = {Pick(32, 70), Pick(2, 15)};  // Such matrices are stored transposed.
    values_ = {NewFeed(dims), NewFeed(dims)};
    for (int ops = 0; ops < 14; ++ops) {
      const int newest = static_cast<int>(values_.size()) - 1;
      values_.push_back(NewOp(values_[Pick(0, 3) == 0 ? Pick(0, newest) : newest]));
      if (ops == 13 || Pick(0, 4) == 0) endpoints.fetches.push_back(values_.back().name());
    }
  }

  Graph graph;
  Endpoints endpoints;
  std::vector<Tensor> feeds;

 private:
  int Pick(int64_t least, int64_t most) { return least + (random_() % (most - least + 1)); }

  Tensor SmallIntegers(const Dims& dims) {
    std::vector<float> values(ElementCount(dims));
    for (float& value : values) value = static_cast<float>(Pick(-3, 3));
    return Tensor::Of(dims, values);
  }

  Value Add(std::string_view op, const std::vector<Value>& inputs, AttrMap attrs = {}) {
    return graph.AddNode(graph.UnusedName(op), op, inputs, std::move(attrs)).value()->output();
  }
  Value Constant(const Tensor& value) { return graph.AddConst("c", value)->output(); }
  Value Indices(const Dims& values) {
    return Constant(Tensor::OfIndices(DType::kInt32, {std::ssize(values)}, values));
  }
  Value NewFeed(const Dims& dims) {
    const Value feed =
        Add("Placeholder", {}, {{"dtype", DType::kFloat}, {"shape", Shape::Of(dims)}});
    endpoints.feeds.push_back(feed.name());
    feeds.push_back(SmallIntegers(dims));
    return feed;
  }
  Value NewOperand(const Dims& dims) {
    return Pick(0, 1) == 0 ? NewFeed(dims) : Constant(SmallIntegers(dims));
  }
  Value Bounded(Value x) {
    return Add("ClipByValue", {x, Constant(Tensor::Scalar(-5.0F)), Constant(Tensor::Scalar(5.0F))});
  }

  // An earlier value, or a new one, that broadcasts to `dims`.
  Value Partner(Dims dims) {
    for (int tries = 0; tries < 4; ++tries) {
      const Value other = values_[Pick(0, std::ssize(values_) - 1)];
      if (Broadcast(other.shape(), Shape::Of(dims)) == Shape::Of(dims)) return other;
    }
    for (int64_t& size : dims) size = Pick(0, 2) == 0 ? 1 : size;
    return NewOperand({dims.begin() + Pick(0, std::ssize(dims)), dims.end()});
  }

  Value Reduction(Value x, int rank) {
    Dims axes = {Pick(0, 3) == 0 ? Pick(0, rank - 1) : rank - 1};
    if (axes[0] > 0 && Pick(0, 3) == 0) axes.push_back(axes[0] - 1);
    const bool keeps = Pick(0, 2) > 0;
    const Value folded = Bounded(Add(std::array{"Sum", "Max", "Min"}[Pick(0, 2)],
                                     {x, Indices(axes)}, {{"keep_dims", keeps}}));
    return keeps && Pick(0, 2) > 0 ? Bounded(Add("Sub", {x, folded})) : folded;
  }

  Value Transpose(Value x, int rank) {
    Dims order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    return Add("Transpose", {x, Indices(order)});
  }

  Value Slice(Value x, const Dims& dims) {
    std::array<Dims, 3> bounds;
    for (const int64_t size : dims) {
      const int64_t step = std::array{1, 1, 2, -1}[Pick(0, 3)];
      bounds[0].push_back(step > 0 ? Pick(0, (size - 1) / 2) : size - 1);
      bounds[1].push_back(step > 0 ? size : -size - 1);
      bounds[2].push_back(step);
    }
    return Add("StridedSlice", {x, Indices(bounds[0]), Indices(bounds[1]), Indices(bounds[2])});
  }

  Value Part(Value x, const Dims& dims) {
    const int axis = Pick(0, std::ssize(dims) - 1);
    const Value at = Constant(Tensor::Scalar(axis));
    Value parts = Add("Split", {at, x}, {{"num_split", dims[axis] % 2 == 0 ? 2 : 1}});
    if (dims[axis] > 1 && Pick(0, 1) == 0) {
      parts = Add("SplitV", {x, Indices({Pick(1, dims[axis] - 1), -1}), at}, {{"num_split", 2}});
    } else if (dims[axis] < 8 && Pick(0, 1) == 0) {
      parts = Add("Unpack", {x}, {{"num", dims[axis]}, {"axis", axis}});
    }
    return parts.node->output(Pick(0, parts.node->num_outputs() - 1));
  }

  Value Gather(Value x, const Dims& dims) {
    const int axis = Pick(0, std::ssize(dims) - 1);
    Dims positions(Pick(1, 40));
    for (int64_t& position : positions) position = Pick(0, dims[axis] - 1);
    const Value indices = Constant(
        Tensor::OfIndices(Pick(0, 1) == 0 ? DType::kInt32 : DType::kInt64,
                          positions.size() == 1 ? Dims{} : Dims{std::ssize(positions)}, positions));
    return Add("GatherV2", {x, indices, Constant(Tensor::Scalar(axis))});
  }

  Value Join(Value x, Dims dims) {
    const int axis = Pick(0, std::ssize(dims) - 1);
    if (dims.size() < 4 && Pick(0, 1) == 0) {
      return Add("Pack", {x, Bounded(Add("Mul", {x, Partner(dims)})), x},
                 {{"axis", axis + Pick(0, 1)}});
    }
    dims[axis] = Pick(1, 3);
    return Add("ConcatV2", {Add("Neg", {NewOperand(dims)}), x, NewOperand(dims),
                            Constant(Tensor::Scalar(axis))});
  }

  Value Reshape(Value x, const Dims& dims) {
    Dims to = {ElementCount(dims)};
    for (int splits = Pick(1, 3); splits > 0; --splits) {
      const int64_t factor = Pick(1, 6);
      if (to.back() % factor != 0) continue;
      to.push_back(to.back() / factor);
      to[to.size() - 2] = factor;
    }
    return Add("Reshape", {x, Indices(to)});
  }

  Value WithEnding(Value layer, int64_t channels, const char* format) {
    if (Pick(0, 2) > 0) {
      layer = Add("BiasAdd", {layer, NewOperand({channels})}, {{"data_format", format}});
    }
    if (Pick(0, 1) == 0) layer = Add("AddV2", {Partner(layer.shape().Sizes()), layer});
    if (Pick(0, 2) > 0) layer = Add(Pick(0, 1) == 0 ? "Relu" : "Relu6", {layer});
    return Bounded(layer);
  }

  Value Product(Value x, const Dims& dims) {
    if (Pick(0, 2) == 0 && dims[dims.size() - 2] < 20) {
      return Bounded(Add("BatchMatMulV2", {x, x}, {{"adj_y", true}}));
    }
    const int64_t width = Pick(1, 20);
    if (Pick(0, 3) == 0) {
      auto half = [&](Value value) { return Add("Cast", {value}, {{"DstT", DType::kHalf}}); };
      const Value product = Add("BatchMatMulV2", {half(x), half(NewOperand({dims.back(), width}))});
      return Bounded(Add("Cast", {product}, {{"DstT", DType::kFloat}}));
    }
    return WithEnding(Add("BatchMatMulV2", {x, NewOperand({dims.back(), width})}), width, "NHWC");
  }

  Value Convolution(Value x, const Dims& dims) {
    const char* format = Pick(0, 1) == 0 ? "NHWC" : "NCHW";
    const int64_t channels = format[1] == 'C' ? dims[1] : dims[3];
    const bool depthwise = channels > 20 || Pick(0, 1) == 0;
    const Value filter = NewOperand({Pick(1, 3), Pick(1, 3), channels, depthwise ? 1 : channels});
    return WithEnding(
        Add(depthwise ? "DepthwiseConv2dNative" : "Conv2D", {x, filter},
            {{"strides", Ints({1, 1, 1, 1})}, {"padding", "SAME"}, {"data_format", format}}),
        channels, format);
  }

  Value NewOp(Value x) {
    const Dims dims = x.shape().Sizes();
    const int rank = x.shape().rank();
    const int choice = Pick(0, 16);
    if (choice >= 15 && rank > 0 && ElementCount(dims) < 5000)
      return choice == 15 ? Gather(x, dims) : Join(x, dims);
    if (choice == 12 && rank > 0) return Part(x, dims);
    if (choice == 13 && rank == 2)
      return Bounded(Add("MatMul", {x, NewOperand({dims[1], Pick(1, 12)})}));
    if (choice == 14 && rank > 1) {
      return Bounded(Add("Sub", {Add("BroadcastTo", {Add("BiasAddGrad", {x}), Indices(dims)}), x}));
    }
    if (choice <= 1 && rank > 0) return Reduction(x, rank);
    if (choice == 2 && rank > 0) return Transpose(x, rank);
    if (choice == 3 && rank > 0) return Slice(x, dims);
    if (choice == 4) return Reshape(x, dims);
    if (choice == 5 && rank > 1) return Product(x, dims);
    if (choice <= 7 && rank == 4) return Convolution(x, dims);
    if (choice == 8) return Add("SelectV2", {Add("Less", {x, Partner(dims)}), x, Partner(dims)});
    if (choice == 9) {
      const DType through = std::array{DType::kInt8, DType::kHalf, DType::kDouble}[Pick(0, 2)];
      return Add("Cast", {Add("Cast", {x}, {{"DstT", through}})}, {{"DstT", DType::kFloat}});
    }
    return Bounded(
        Add(std::array{"AddV2", "Sub", "Mul", "Maximum"}[Pick(0, 3)], {x, Partner(dims)}));
  }

  std::mt19937 random_;
  std::vector<Value> values_;
};

std::vector<Tensor> RunWith(Jit jit, const Graph& graph, const Endpoints& endpoints,
                            std::span<const Tensor> feeds) {
  Session session(graph.Clone(), AsWritten(jit));
  Trace trace;
  std::vector<Tensor> results = session.Prepare(endpoints).value()->Run(feeds, {&trace}).value();
  if (jit == Jit::kAlways) {
    EXPECT_THAT(OpsOf(trace), testing::Each(testing::StartsWith("_Xla")));
  }
  return results;
}

TEST(Compiled, RandomGraphsAgreeWithPlainKernels) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const RandomGraph random(seed);
    const auto plain = RunWith(Jit::kOff, random.graph, random.endpoints, random.feeds);
    const auto compiled = RunWith(Jit::kAlways, random.graph, random.endpoints, random.feeds);
    for (size_t i = 0; i < plain.size(); ++i) {
      ASSERT_EQ(compiled[i].dims(), plain[i].dims());
      // As numbers: the order of a sum or a maximum decides the sign of a zero.
      ASSERT_TRUE(std::ranges::equal(compiled[i].flat<float>(), plain[i].flat<float>()))
          << random.endpoints.fetches[i];
    }
  }
}

TEST(Compiled, AttentionAgreesWithPlainKernels) {
  const Graph graph = ParseGraph(R"(
    x = Placeholder() : f32[20,7,4,5]
    mask = Placeholder() : f32[20,1,1,7]
    order = Const([0, 2, 1, 3]) : i32[4]
    heads = Transpose(x, order)
    scores = BatchMatMulV2(heads, heads, adj_y=true)
    masked = AddV2(mask, scores)
    weights = Softmax(masked)
    y = BatchMatMulV2(weights, heads)
  )");
  std::mt19937 random(1);
  auto noise = [&](const Dims& dims) {
    std::vector<float> values(ElementCount(dims));
    for (float& value : values) value = std::normal_distribution<float>()(random);
    return Tensor::Of(dims, values);
  };
  const Endpoints endpoints = {{"x", "mask"}, {"y"}};
  const std::array feeds = {noise({20, 7, 4, 5}), noise({20, 1, 1, 7})};
  const Tensor plain = RunWith(Jit::kOff, graph, endpoints, feeds)[0];
  const Tensor compiled = RunWith(Jit::kAlways, graph, endpoints, feeds)[0];
  auto near = [](float a, float b) { return std::abs(a - b) <= 1e-5; };
  EXPECT_TRUE(std::ranges::equal(compiled.flat<float>(), plain.flat<float>(), near));
}

TEST(Compiled, LayersWhosePixelsAreSkippedAgreeWithPlainKernels) {
  constexpr std::string_view kLayers = R"(
    w3 = Const(1) : f32[3,3,3,3]
    w1 = Const([1, -2, 0, 2, 1, 1, 0, -1, 3]) : f32[1,1,3,3]
    wide = Conv2D(x, w3, strides=[1,1,1,1], padding="SAME")
    mixed = Conv2D(wide, w1, strides=[1,1,1,1], padding="VALID")
    sum = AddV2(mixed, x)
    active = Relu(sum)
    left = Conv2D(active, w1, strides=[1,2,3,1], padding="VALID")
    right = Conv2D(active, w1, strides=[1,2,3,1], padding="SAME"))";
  for (const int side : {1, 6, 7, 8}) {
    const Graph graph =
        ParseGraph(absl::StrCat("x = Placeholder() : f32[2,", side, ",", side, ",3]", kLayers));
    std::vector<float> values(size_t{6} * side * side);
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 7) - 2;
    const std::array feeds = {Tensor::Of({2, side, side, 3}, values)};
    for (const char* other : {"right", "active", "wide"}) {
      const Endpoints endpoints = {{"x"}, {"left", other}};
      const auto plain = RunWith(Jit::kOff, graph, endpoints, feeds);
      const auto compiled = RunWith(Jit::kAlways, graph, endpoints, feeds);
      for (int i = 0; i < 2; ++i) EXPECT_EQ(FormatTensor(compiled[i]), FormatTensor(plain[i]));
    }
  }
}

TEST(Compiled, OddUsesOfALayerAgreeWithPlainKernels) {
  const std::string start = R"(
    x = Placeholder() : f32[1,4,4,2]
    w = Const([1, -2, 3, 1]) : f32[1,1,2,2]
    a = Conv2D(x, w, strides=[1,1,1,1], padding="SAME")
    flat = Const([1, 16, 2]) : i32[3]
    back = Const([1, 4, 4, 2]) : i32[4]
  )";
  const std::string strided = R"(
    y = Conv2D(b, w, strides=[1,2,2,1], padding="SAME"))";
  std::vector<float> values(32);
  std::iota(values.begin(), values.end(), -9.0F);
  const std::array feeds = {Tensor::Of({1, 4, 4, 2}, values)};
  for (const std::string& rest : {
           R"(c = Conv2D(a, w, strides=[1,1,1,1], padding="SAME")
              b = AddV2(c, a))" +
               strided,
           R"(c = Reshape(a, flat)
              d = Reshape(x, flat)
              e = AddV2(c, d)
              b = Reshape(e, back))" +
               strided,
           std::string(R"(row = Const([1, 32]) : i32[2]
              b = Reshape(a, row)
              c = MatMul(b, b, transpose_b=true)
              y = Squeeze(c))"),
       }) {
    const Graph graph = ParseGraph(start + rest);
    EXPECT_EQ(FormatTensor(RunWith(Jit::kAlways, graph, {{"x"}, {"y"}}, feeds)[0]),
              FormatTensor(RunWith(Jit::kOff, graph, {{"x"}, {"y"}}, feeds)[0]))
        << rest;
  }
}

TEST(Compiled, ALongProgramCanBeInterrupted) {
  std::string text = "h0 = Placeholder() : f32[256,256]\n";
  for (int i = 1; i <= 100; ++i) absl::StrAppend(&text, "h", i, " = MatMul(h", i - 1, ", h0)\n");
  Session session(ParseGraph(text), AsWritten(Jit::kAlways));
  int polls = 0;
  const RunOptions options = {
      .interruption = [&] { return ++polls > 2 ? absl::CancelledError() : absl::OkStatus(); }};
  const auto results = session.Prepare({{"h0"}, {"h100"}})
                           .value()
                           ->Run(std::array{TensorOf("f32[256,256] 0")}, options);
  EXPECT_TRUE(absl::IsCancelled(results.status()));
}

TEST(Compiled, AnIndexOutOfRangeGivesThePlainError) {
  const Graph graph = ParseGraph(R"(
    table = Placeholder() : f32[5,3]
    ids = Placeholder() : i64[2]
    axis = Const(0) : i32[]
    y = GatherV2(table, ids, axis)
  )");
  for (const char* ids : {"i64[2] [0, 5]", "i64[2] [-1, 4]"}) {
    auto status_with = [&](Jit jit) {
      return Session(graph.Clone(), AsWritten(jit))
          .Prepare({{"table", "ids"}, {"y"}})
          .value()
          ->Run(std::array{TensorOf("f32[5,3] 1"), TensorOf(ids)}, {})
          .status();
    };
    EXPECT_TRUE(absl::IsInvalidArgument(status_with(Jit::kAlways)));
    EXPECT_EQ(status_with(Jit::kAlways), status_with(Jit::kOff));
  }
}

TEST(Compiled, TranscendentalsKeepTheirBits) {
  std::mt19937 random(1);
  std::vector<float> values = {0, -0.0F, INFINITY, -INFINITY, NAN, 1e-40F, 88.8F, -104};
  while (values.size() < 4099) values.push_back(std::normal_distribution<float>(0, 4)(random));
  const std::array feeds = {Tensor::Of({std::ssize(values)}, values)};
  for (const std::string op : {"Exp", "Expm1", "Log", "Log1p", "Tanh", "Sigmoid", "Erf", "Erfc",
                               "Rsqrt", "Softplus", "Sin", "Cos", "Round"}) {
    const Graph graph = ParseGraph("x = Placeholder() : f32[?]\ny = " + op + "(x)");
    EXPECT_TRUE(FormatTensor(RunWith(Jit::kAlways, graph, {{"x"}, {"y"}}, feeds)[0]) ==
                FormatTensor(RunWith(Jit::kOff, graph, {{"x"}, {"y"}}, feeds)[0]))
        << op;
  }
}

TEST(Compiled, SoftmaxAndMeanOfShortAndVeryLongRows) {
  const Graph graph = ParseGraph(R"(
    x = Placeholder() : f64[3,?]
    last = Const(-1) : i32[]
    mean = Mean(x, last, keep_dims=true)
    centred = Sub(x, mean)
    soft = Softmax(centred)
    log = LogSoftmax(centred)
  )");
  const Endpoints endpoints = {{"x"}, {"mean", "soft", "log"}};
  for (const int64_t columns : {1, 2, 33, 16384, 20000}) {
    std::vector<double> values(3 * columns);
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i * i % 13);
    const std::array feeds = {Tensor::Of({3, columns}, values)};
    const auto plain = RunWith(Jit::kOff, graph, endpoints, feeds);
    const auto compiled = RunWith(Jit::kAlways, graph, endpoints, feeds);
    for (size_t i = 0; i < plain.size(); ++i) {
      auto near = [](double a, double b) { return std::abs(a - b) <= 1e-12 * std::abs(b); };
      EXPECT_TRUE(std::ranges::equal(compiled[i].flat<double>(), plain[i].flat<double>(), near))
          << endpoints.fetches[i] << " of " << columns;
    }
  }
}

}  // namespace
}  // namespace graphopt
