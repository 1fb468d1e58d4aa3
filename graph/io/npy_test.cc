#include "graph/io/npy.h"

#include "absl/strings/str_cat.h"
#include "graph/io/notation.h"
#include "graph/io/test_support.h"

namespace graphopt {
namespace {

using std::string_literals::operator""s;
using testing::AllOf;
using testing::HasSubstr;

std::string Npy(std::string_view descr, std::string_view shape, std::string_view elements,
                std::string_view fortran = "False", char version = 1) {
  const std::string dict = absl::StrCat("{'descr': ", descr, ", 'fortran_order': ", fortran,
                                        ", 'shape': ", shape, ", }\n");
  std::string file = "\x93NUMPY"s + version + '\0' + static_cast<char>(dict.size());
  return absl::StrCat(file.append(version == 1 ? 1 : 3, '\0'), dict, elements);
}

std::string Read(std::string_view contents) {
  const absl::StatusOr<Tensor> tensor = ReadNpy(ScratchFile("in.npy", contents));
  return tensor.ok() ? FormatTensor(*tensor) : ErrorOf(tensor);
}

TEST(Npy, RoundTripsEveryDType) {
  for (const char* text :
       {"f16[1] [0.1]", "bf16[1] [0.1]", "f32[] -0", "f64[2,1] [[1], [nan]]", "f32[0,3] []",
        "i8[1] [-1]", "i16[1] [-1]", "i32[1] [-1]", "i64[1] [-1]", "u8[1] [255]", "u16[1] [1]",
        "u32[1] [1]", "u64[1] [1]", "bool[2] [true, false]", "c64[] (1, 2)", "c128[] (1, 2)",
        R"(string[3] ["", "a\000b", "long one"])", "string[0] []"}) {
    const std::string path = ScratchPath("out.npy");
    ASSERT_TRUE(WriteNpy(ParseTensor(text).value(), path).ok());
    EXPECT_EQ(FormatTensor(ReadNpy(path).value()), text);
    EXPECT_EQ(ReadFile(path)->find('\n') % 64, 63) << "the elements must be aligned";
  }
}

TEST(Npy, ReadsOtherVersionsAndOrders) {
  EXPECT_EQ(Read(Npy("'|u1'", "(2,)", "\1\2", "False", 2)), "u8[2] [1, 2]");
  EXPECT_EQ(Read(Npy("\"|u1\"", "(2L,)", "\1\2", "False", 3)), "u8[2] [1, 2]");
  EXPECT_EQ(Read(Npy("'>i2'", "(2,)", "\1\2\0\3"s)), "i16[2] [258, 3]");
  EXPECT_EQ(Read(Npy("'>c8'", "()", "\x3f\x80\0\0\x40\0\0\0"s)), "c64[] (1, 2)");
  EXPECT_EQ(Read(Npy("'|u1'", "(2, 1, 3)", "\1\4\2\5\3\6", "True")),
            "u8[2,1,3] [[[1, 2, 3]], [[4, 5, 6]]]");
  EXPECT_EQ(Read(Npy("'|S2'", "(2, 2)", "a\0c\0bbd\0"s, "True")),
            R"(string[2,2] [["a", "bb"], ["c", "d"]])");
  EXPECT_EQ(Read(Npy("'|b1'", "(2,)", "\0\7"s)), "bool[2] [false, true]");
}

TEST(Npy, BadFilesGetTheirCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {"1, 2, 3", "no .npy file"},
      {"PK\3\4", ".npz"},
      {Npy("'<f4'", "()", "", "False", 4), "version 4"},
      {Npy("'<f4'", "(2,)", "1234"), "truncated: f32[2] needs 8 bytes, but has 4"},
      {Npy("'<f4'", "(1000000000,)", ""), "truncated"},
      {Npy("'<f4'", "()", "12345"), "more than one array"},
      {Npy("'<f4'", "(-1,)", ""), "negative"},
      {Npy("'<f4'", "(4294967296, 4294967296)", ""), "over the limit"},
      {Npy("'|S9999999999999'", "(99999999,)", ""), "over the limit"},
      {Npy("'<f4'", "(a,)", ""), "no valid shape"},
      {Npy("'<U3'", "()", ""), "numpy.char.encode"},
      {Npy("'|O'", "()", ""), "\"|O\" is not supported"},
      {Npy("[('a', '<f4')]", "()", ""), "structured"},
  };
  for (const auto& [contents, cause] : cases) {
    EXPECT_THAT(Read(contents), AllOf(HasSubstr("in.npy"), HasSubstr(cause)));
  }
}

TEST(Npy, EveryTruncationIsAnError) {
  const std::string whole = Npy("'<i2'", "(2,)", "abcd");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(Read(whole.substr(0, size)), HasSubstr("INVALID_ARGUMENT")) << size;
  }
}

}  // namespace
}  // namespace graphopt
