#include "graph/io/graph_file.h"

#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "google/protobuf/text_format.h"
#include "graph/io/attr_proto.h"
#include "graph/io/graph_proto.h"
#include "graph/io/notation.h"
#include "graph/io/test_support.h"

namespace graphopt {
namespace {

namespace tf = tensorflow;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Every field that a GraphSpec has no member for, and every kind of attr.
constexpr std::string_view kRichGraph = R"pb(
  node {
    name: "x"
    op: "Placeholder"
    device: "/cpu:0"
    attr {
      key: "shape"
      value {
        shape {
          dim { size: -1 name: "batch" }
          dim { size: -2 }
        }
      }
    }
    experimental_debug_info { original_node_names: "was_x" }
    experimental_type {
      type_id: TFT_PRODUCT
      args { type_id: TFT_FLOAT }
    }
  }
  node {
    name: "y"
    op: "Mine"
    input: "x:1"
    input: "^x"
    attr {
      key: "unset"
      value {}
    }
    attr {
      key: "empty"
      value { list {} }
    }
    attr {
      key: "s"
      value { s: "\377" }
    }
    attr {
      key: "i"
      value { i: 0 }
    }
    attr {
      key: "f"
      value { f: -0.0 }
    }
    attr {
      key: "b"
      value { b: false }
    }
    attr {
      key: "ref"
      value { type: DT_FLOAT_REF }
    }
    attr {
      key: "rankless"
      value { shape { unknown_rank: true } }
    }
    attr {
      key: "lists"
      value {
        list {
          s: "a"
          i: 1
          f: 2
          b: true
          type: DT_QINT8
          shape {}
        }
      }
    }
    attr {
      key: "call"
      value {
        func {
          name: "f"
          attr {
            key: "T"
            value { type: DT_HALF }
          }
        }
      }
    }
    attr {
      key: "quantized"
      value { tensor { dtype: DT_QINT8 int_val: 3 } }
    }
    attr {
      key: "versioned"
      value { tensor { dtype: DT_FLOAT version_number: 1 } }
    }
    attr {
      key: "mixed"
      value {
        list {
          tensor { dtype: DT_INT8 tensor_content: "a" }
          tensor {
            dtype: DT_VARIANT
            variant_val {}
          }
        }
      }
    }
    attr {
      key: "huge"
      value {
        tensor {
          dtype: DT_FLOAT
          float_val: 1
          tensor_shape { dim { size: 1000000000 } }
        }
      }
    }
  }
  library {
    function {
      signature {
        name: "f"
        summary: "Does it."
        is_stateful: true
        control_output: "z"
        control_output: "a"
        input_arg {
          name: "in"
          type_attr: "T"
          description: "d"
          handle_data { dtype: DT_INT8 }
        }
        output_arg { name: "out" type: DT_FLOAT }
        attr {
          name: "T"
          type: "type"
          default_value { type: DT_FLOAT }
          allowed_values { list { type: DT_FLOAT } }
        }
      }
      node_def {
        name: "n"
        op: "Neg"
        input: "in"
        attr {
          key: "T"
          value { placeholder: "T" }
        }
      }
      ret { key: "out" value: "n:y:0" }
      control_ret { key: "a" value: "n" }
      control_ret { key: "z" value: "n" }
      attr {
        key: "_noinline"
        value { b: true }
      }
      arg_attr {
        key: 0
        value {
          attr {
            key: "_name"
            value { s: "in" }
          }
        }
      }
      resource_arg_unique_id { key: 0 value: 4 }
    }
    gradient { function_name: "f" gradient_func: "g" }
    registered_gradients { gradient_func: "g" registered_op_type: "Mine" }
  }
  version: 3
  versions { producer: 27 min_consumer: 12 bad_consumers: 13 }
  debug_info { files: "model.py" }
)pb";

template <typename Message>
Message FromText(std::string_view text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

std::string TextOf(const google::protobuf::Message& message) {
  std::string text;
  EXPECT_TRUE(google::protobuf::TextFormat::PrintToString(message, &text));
  return text;
}

std::string Written(const GraphSpec& graph, std::string_view name) {
  const absl::Status status = WriteGraphFile(graph, ScratchPath(name));
  return status.ok() ? ReadFile(ScratchPath(name)).value() : status.ToString();
}

std::string Decoded(std::string_view dtype, std::string_view fields, int64_t size = 3) {
  auto proto = FromText<tf::TensorProto>(
      absl::StrCat("dtype: ", dtype, " tensor_shape { dim { size: ", size, " } } ", fields));
  RepeatBudget budget;
  const absl::StatusOr<Tensor> tensor = TakeTensor(proto, budget);
  return tensor.ok() ? FormatTensor(*tensor) : ErrorOf(tensor);
}

GraphSpec GraphOf(const Tensor& value) {
  return {.nodes = {{.name = "c", .op = "Const", .attrs = {{"value", value}, {"z", 1}}}}};
}

TEST(GraphFile, LosesNothingInEitherFormat) {
  const auto original = FromText<tf::GraphDef>(kRichGraph);
  const GraphSpec graph = ReadGraphFile(ScratchFile("text.pb", kRichGraph)).value();
  EXPECT_EQ(Written(graph, "out.PBtxt"), TextOf(original));
  const std::string binary = Written(graph, "out.pb");
  EXPECT_EQ(binary, Serialized(original));
  EXPECT_EQ(Written(ReadGraphFile(ScratchFile("binary.pbtxt", binary)).value(), "again"), binary);
}

TEST(GraphFile, KeepsUnknownFieldsOrRefusesText) {
  auto proto = FromText<tf::GraphDef>(kRichGraph);
  tf::NodeDef& node = *proto.mutable_node(1);
  for (google::protobuf::Message* message : std::initializer_list<google::protobuf::Message*>{
           &proto, &node, &node.mutable_attr()->at("i"), proto.mutable_library(),
           proto.mutable_library()->mutable_function(0), proto.mutable_versions()}) {
    message->GetReflection()->MutableUnknownFields(message)->AddVarint(99, 1);
  }
  const GraphSpec graph = ParseGraphFile(Serialized(proto)).value();
  EXPECT_NE(graph.nodes[1].attrs.Find<int64_t>("i"), nullptr);
  EXPECT_EQ(Written(graph, "out.pb"), Serialized(proto));
  EXPECT_THAT(Written(graph, "out.pbtxt"), HasSubstr("only the binary format"));
}

TEST(GraphFile, AnEditedAttrReplacesItsAnnotatedOriginal) {
  GraphSpec graph = ParseGraphFile(kRichGraph).value();
  EXPECT_EQ(graph.nodes[0].attrs.Get<Shape>("shape").rank(), 2);
  graph.nodes[0].attrs.Set("shape", Shape{77});
  graph.nodes[1].attrs.Erase("versioned");
  EXPECT_THAT(Written(graph, "out.txt"),
              AllOf(HasSubstr("size: 77"), Not(HasSubstr("batch")), Not(HasSubstr("versioned"))));
}

TEST(GraphFile, ReadsTextAsEditorsSaveIt) {
  const std::string saved =
      "\xEF\xBB\xBF# Caf\xC3\xA9\r\n" + absl::StrReplaceAll(kRichGraph, {{"\n", "\r\n"}});
  EXPECT_EQ(Written(ParseGraphFile(saved).value(), "a.pb"),
            Written(ParseGraphFile(kRichGraph).value(), "b.pb"));
}

TEST(GraphFile, SkipsTheTextOfANewerWriterButNoSlip) {
  EXPECT_EQ(ParseGraphFile("node { name: 'a' provenance { id: 1 } op: 'NoOp' }")->nodes[0].op,
            "NoOp");
  EXPECT_THAT(ParseGraphFile("node { name: 'a' op: 'NoOp' inputs: '^b' }").status().message(),
              HasSubstr("did you mean \"input\""));
}

TEST(GraphFile, ReadsNodesAfterTheHeader) {
  const std::string both = Serialized(FromText<tf::GraphDef>(kRichGraph)) +
                           Serialized(FromText<tf::GraphDef>("node { name: 'late' op: 'NoOp' }"));
  EXPECT_EQ(ParseGraphFile(both).value().nodes.at(2).name, "late");
}

TEST(GraphFile, LargeConstantsSurviveAndSplatsStaySmall) {
  std::vector<float> values(100000);
  std::iota(values.begin(), values.end(), 0);
  const GraphSpec ramp = GraphOf(Tensor::Of<float>({100, 1000}, values));
  EXPECT_EQ(ReadGraphFile(ScratchFile("ramp", Written(ramp, "a.pb"))).value().nodes[0].attrs,
            ramp.nodes[0].attrs);

  std::fill(values.begin() + 2, values.end(), -0.0F);
  for (const Tensor& value :
       {Tensor::Of<float>({100000}, values), *ParseTensor("f16[99999] 2"),
        *ParseTensor("c64[9999] (1, 2)"), *ParseTensor("string[999] \"a\"")}) {
    const std::string file = Written(GraphOf(value), "b.pb");
    EXPECT_LT(file.size(), 100);
    EXPECT_EQ(ParseGraphFile(file).value().nodes[0].attrs, GraphOf(value).nodes[0].attrs);
  }
}

TEST(GraphFile, BadFilesGetTheirNameAndCause) {
  const std::string binary = Serialized(FromText<tf::GraphDef>(kRichGraph));
  std::string deep = "node { experimental_type {";
  for (int i = 0; i < 10000; ++i) deep += " args {";
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {"# Nothing.\n", "no nodes"},
      {binary.substr(0, 20), "truncated"},
      {binary.substr(0, 200), "truncated or damaged after node \"x\""},
      {binary.substr(0, binary.size() - 1), "after node \"y\""},
      {"node {\n  nome: 'x' }", "line 2, column 7"},
      {"node {\n  name: 'x'", "line 2"},
      {deep, "too deep"},
      {"\xFF\xFEn", "UTF-16"},
      {"node { name: 'caf\xE9' }", R"(NodeDef.name "caf\xe9" is not UTF-8)"},
      {"node { name: 'a' } debug_info { files: 'ok' files: '\\377' }", "is not UTF-8"},
      {"node { name: 'a' attr { key: '\\377' value { i: 1 } } }", "is not UTF-8"},
      {"PK\x03\x04", "model.export()"},
      {std::string("\x1C\0\0\0TFL3", 8), "TFLite"},
      {"\x08\x07\x12\x07pytorch", "ONNX"},
      {"model_checkpoint_path: \"a\"", "checkpoint"},
      {"\x08\x01\x12\x01", "SavedModel"},
      {"node { name: 'c' op: 'Const' attr { key: 'value' value { tensor {"
       "  dtype: DT_FLOAT tensor_content: 'abc' } } } }",
       R"(node "c" (Const): attr "value": f32[] needs 4 bytes, but has 3)"},
      {"library { function { signature { name: 'f' } } "
       "          function { signature { name: 'f' is_stateful: true } } }",
       "two different functions"},
  };
  for (const auto& [contents, cause] : cases) {
    EXPECT_THAT(ErrorOf(ReadGraphFile(ScratchFile("bad.pb", contents))),
                AllOf(HasSubstr("bad.pb: "), HasSubstr(cause)));
  }
}

// Whatever damage lets a file be read must leave a graph that can be written and read again.
TEST(GraphFile, DamagedFilesAreRefusedOrStable) {
  const std::string whole =
      Serialized(FromText<tf::GraphDef>(absl::StrReplaceAll(kRichGraph, {{"1000000000", "1000"}})));
  std::mt19937 random(1);
  int readable = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random() % 128);
    const absl::StatusOr<GraphSpec> graph = ParseGraphFile(damaged);
    if (!graph.ok()) continue;
    ++readable;
    const std::string once = Written(*graph, "once.pb");
    EXPECT_EQ(Written(ParseGraphFile(once).value(), "twice.pb"), once) << trial;
  }
  EXPECT_GT(readable, 100);
}

TEST(TensorProto, ReadsEachEncoding) {
  EXPECT_EQ(Decoded("DT_FLOAT", ""), "f32[3] [0, 0, 0]");
  EXPECT_EQ(Decoded("DT_DOUBLE", "double_val: [1, 2]"), "f64[3] [1, 2, 2]");
  EXPECT_EQ(Decoded("DT_INT8", "int_val: [-1, 2, 3, 4]"), "i8[3] [-1, 2, 3]");
  EXPECT_EQ(Decoded("DT_UINT8", "int_val: 9 tensor_content: 'abc'"), "u8[3] [97, 98, 99]");
  EXPECT_EQ(Decoded("DT_HALF", "half_val: 15360"), "f16[3] [1, 1, 1]");
  EXPECT_EQ(Decoded("DT_COMPLEX64", "scomplex_val: [1, 2]", 2), "c64[2] [(1, 2), (1, 2)]");
  EXPECT_EQ(Decoded("DT_INT64", "int64_val: 1", 0), "i64[0] []");
  EXPECT_EQ(Decoded("DT_STRING", "string_val: ['a', 'b']"), R"(string[3] ["a", "b", "b"])");
  EXPECT_EQ(Decoded("DT_STRING", R"(tensor_content: '\002\000\003abxyz')"),
            R"(string[3] ["ab", "", "xyz"])");
}

TEST(TensorProto, RefusesBadOnesBeforeAllocating) {
  EXPECT_THAT(Decoded("DT_FLOAT", "", -1), HasSubstr("negative"));
  EXPECT_THAT(Decoded("DT_FLOAT", "", 1'000'000'000), HasSubstr("RESOURCE_EXHAUSTED"));
  EXPECT_THAT(Decoded("DT_FLOAT", "tensor_content: 'a'", 1'000'000'000), HasSubstr("but has 1"));
  EXPECT_THAT(Decoded("DT_BOOL", R"(tensor_content: '\0\1\2')"), HasSubstr("neither 0 nor 1"));
  EXPECT_THAT(Decoded("DT_COMPLEX64", "scomplex_val: 1"), HasSubstr("imaginary"));
  EXPECT_THAT(Decoded("DT_STRING", R"(tensor_content: '\1\1\7ab')"), HasSubstr("do not match"));
  EXPECT_THAT(Decoded("DT_STRING", "tensor_content: 'a'", 100'000'000), HasSubstr("do not match"));
  EXPECT_THAT(Decoded("DT_QINT8", ""), HasSubstr("UNIMPLEMENTED"));
}

TEST(TensorProto, RepeatsShareOneBudget) {
  auto proto = FromText<tf::TensorProto>("dtype: DT_INT8 tensor_shape { dim { size: 2000 } }");
  RepeatBudget budget{.bytes = 3000};
  EXPECT_TRUE(TakeTensor(proto, budget).ok());
  EXPECT_THAT(ErrorOf(TakeTensor(proto, budget)), HasSubstr("RESOURCE_EXHAUSTED"));
}

TEST(TensorProto, EveryDTypeRoundTripsInEveryEncoding) {
  for (const char* text :
       {"f16[2] [1, -0]", "bf16[] -2", "f32[] nan", "f64[40] 3", "i8[] -1", "i16[2] [-1, 1]",
        "i32[0] []", "i64[] -1", "u8[] 255", "u16[] 65535", "u32[] 4294967295", "u64[2] [1, 2]",
        "bool[40] true", "c64[] (1, 2)", "c128[2] [(1, 2), (3, 4)]", R"(string[2] ["a", ""])"}) {
    const Tensor tensor = ParseTensor(text).value();
    for (const TensorEncoding encoding :
         {TensorEncoding::kContent, TensorEncoding::kTyped, TensorEncoding::kCompact}) {
      tf::TensorProto proto;
      TensorToProto(tensor, encoding, proto);
      RepeatBudget budget;
      EXPECT_TRUE(TakeTensor(proto, budget).value().SameBits(tensor)) << text;
    }
  }
}

}  // namespace
}  // namespace graphopt
