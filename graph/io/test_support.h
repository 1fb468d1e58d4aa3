#ifndef GRAPH_IO_TEST_SUPPORT_H_
#define GRAPH_IO_TEST_SUPPORT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "graph/io/file.h"
#include "gtest/gtest.h"

namespace graphopt {

inline std::string ScratchPath(std::string_view name) {
  return testing::TempDir().append("/").append(name);
}

inline std::string ScratchFile(std::string_view name, std::string_view contents) {
  std::string path = ScratchPath(name);
  EXPECT_EQ(WriteFile(path, contents), absl::OkStatus());
  return path;
}

template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return result.status().ToString();
}

}  // namespace graphopt

#endif  // GRAPH_IO_TEST_SUPPORT_H_
