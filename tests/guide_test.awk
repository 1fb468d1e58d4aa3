# Makes a test of each C++ block of a Markdown page. The text block after it is what it must print.
BEGIN {
  print "#include <iostream>\n#include \"api/api.h\"\n#include \"tools/golden/matchers.h\""
  print "namespace graphopt::api {"
}
/^```cpp/ {
  print "TEST(Guide, Line" NR ") { testing::internal::CaptureStdout(); {"
  print "#line " NR + 1 " \"" FILENAME "\""
  block = "code"
  next
}
/^```text/ {
  printf "EXPECT_EQ(testing::internal::GetCapturedStdout(), R\"text("
  block = "text"
  next
}
/^```/ {
  if (block != "") print (block == "code" ? "}" : ")text\"); }")
  block = ""
}
block != "" { print }
END { print "}" }
