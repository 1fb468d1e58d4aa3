// The elementwise ops that take strings.

#include <functional>
#include <string>

#include "kernels/elementwise/element_loops.h"
#include "kernels/text_quota.h"

namespace graphopt {

ElementLoops StringLoops() {
  using std::string;
  constexpr DType kString = DType::kString;
  constexpr int kCompareCost = 10;
  constexpr int kCopyCost = 50;
  using Choose = decltype([](bool first, const string& x, const string& y) {
    return WithinQuota(first ? x : y);
  });
  using Join = decltype([](const string& x, const string& y) {
    return string(WithinQuota(x)).append(WithinQuota(y));
  });
  return {
      {"Add", kString, kString, RunOnElements<Join, string, string, string>, kCopyCost},
      {"Equal", kString, DType::kBool, RunOnElements<std::equal_to<>, bool, string, string>,
       kCompareCost},
      {"NotEqual", kString, DType::kBool, RunOnElements<std::not_equal_to<>, bool, string, string>,
       kCompareCost},
      {"Select", kString, kString, RunOnElements<Choose, string, bool, string, string>, kCopyCost},
      {"SelectV2", kString, kString, RunOnElements<Choose, string, bool, string, string>,
       kCopyCost},
  };
}

}  // namespace graphopt
