#include "graph/io/file.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "graph/io/test_support.h"

namespace graphopt {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

TEST(File, ReplacesThroughALinkAndKeepsPermissions) {
  const std::string path = ScratchFile("private", "old and long");
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  fs::create_symlink("private", ScratchPath("link"));

  ASSERT_TRUE(WriteFile(ScratchPath("link"), "new").ok());

  EXPECT_EQ(ReadFile(path).value(), "new");
  EXPECT_TRUE(fs::is_symlink(ScratchPath("link")));
  EXPECT_EQ(fs::status(path).permissions(), owner_only);
}

TEST(File, FailedWriteLeavesTheOldFileAndNothingElse) {
  fs::create_directory(ScratchPath("full"));
  const std::string path = ScratchFile("full/model", "old");
  rlimit saved{};
  getrlimit(RLIMIT_FSIZE, &saved);
  const rlimit tiny{.rlim_cur = 10, .rlim_max = saved.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  const absl::Status status = WriteFile(path, std::string(100, 'x'));
  setrlimit(RLIMIT_FSIZE, &saved);

  EXPECT_THAT(status.message(), AllOf(HasSubstr(path), HasSubstr("too large")));
  EXPECT_EQ(ReadFile(path).value(), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(ScratchPath("full")), {}), 1);
}

TEST(File, WritesAndReadsAPipe) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const std::string contents(10000, 'p');
  EXPECT_TRUE(WriteFile("/dev/fd/" + std::to_string(ends[1]), contents).ok());
  close(ends[1]);
  EXPECT_EQ(ReadFile("/dev/fd/" + std::to_string(ends[0])).value(), contents);
  close(ends[0]);
}

TEST(File, ErrorsNameThePathAndTheCause) {
  EXPECT_THAT(ErrorOf(ReadFile(ScratchPath("absent"))),
              AllOf(HasSubstr("NOT_FOUND"), HasSubstr("absent")));
  EXPECT_THAT(ErrorOf(ReadFile(testing::TempDir())), HasSubstr("is a folder"));
  EXPECT_THAT(WriteFile(ScratchPath("absent/out"), "").message(), HasSubstr("absent/out"));
  EXPECT_THAT(WriteFile(testing::TempDir(), "").message(), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace graphopt
