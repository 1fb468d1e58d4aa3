// gpu_test [GOOGLETEST FLAGS] [FOLDER OF WORKLOADS]

#include <gtest/gtest.h>

#include <iostream>

#include "tests/gpu/fixture.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  graphopt::RegisterOpTests();
  if (const absl::Status status =
          argc > 1 ? graphopt::RegisterWorkloadTests(argv[1]) : absl::OkStatus();
      !status.ok()) {
    std::cerr << "error: " << status << "\n";
    return 2;
  }
  const int result = RUN_ALL_TESTS();
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  std::cout << tests.successful_test_count() << " passed, " << tests.failed_test_count()
            << " failed, " << tests.skipped_test_count() << " skipped\n";
  return result;
}
