#ifndef API_TEST_SUPPORT_H_
#define API_TEST_SUPPORT_H_

#include <string>
#include <vector>

#include "api/api.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace graphopt::api {

inline Array Vector(const std::vector<double>& values) {
  return Constant({std::ssize(values)}, values);
}

inline void ExpectItems(const Array& array, const std::vector<double>& values,
                        double tolerance = 1e-5) {
  ASSERT_TRUE(array.has_value());
  EXPECT_THAT(array.items(), testing::Pointwise(testing::DoubleNear(tolerance), values));
}

inline auto Fails(const std::string& part) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(part));
}

// Runs a test's ops at once, or as a function.
class InEachContext : public testing::TestWithParam<bool> {
 protected:
  template <typename Body, typename... Arguments>
  auto Run(const Body& body, const Arguments&... arguments) {
    return GetParam() ? Function("test", body)(arguments...) : body(arguments...);
  }
};

}  // namespace graphopt::api

#endif  // API_TEST_SUPPORT_H_
