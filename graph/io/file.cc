#include "graph/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "absl/strings/strip.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

using Pieces = std::span<const std::string_view>;

absl::Status ReadError(int error, std::string_view path) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot read ", path));
}

// The functions below return 0 or an errno.

int WriteAll(int descriptor, Pieces pieces) {
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      const ssize_t written = write(descriptor, piece.data(), piece.size());
      if (written < 0 && errno != EINTR) return errno;
      if (written > 0) piece.remove_prefix(written);
    }
  }
  return 0;
}

int WriteAndClose(int descriptor, Pieces pieces) {
  const int error = WriteAll(descriptor, pieces);
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

// Unlike std::filesystem::canonical, it follows a link to a file that does not exist yet.
std::filesystem::path FollowLinks(std::filesystem::path path) {
  constexpr int kMaxLinks = 40;
  for (int i = 0; i < kMaxLinks; ++i) {
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

int Replace(const std::filesystem::path& path, std::optional<mode_t> mode, Pieces pieces) {
  std::filesystem::path temporary;
  int descriptor = -1;
  do {
    temporary = DraftBeside(path);
    descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) return errno;
  if (mode) fchmod(descriptor, *mode);

  int error = WriteAndClose(descriptor, pieces);
  if (error == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(temporary.c_str());
  return error;
}

bool IsOpenAs(const struct stat& file, int descriptor) {
  struct stat other{};
  return fstat(descriptor, &other) == 0 && other.st_dev == file.st_dev &&
         other.st_ino == file.st_ino;
}

int Write(const std::string& path, Pieces pieces) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) {
    return errno == ENOENT ? Replace(FollowLinks(path), std::nullopt, pieces) : errno;
  }
  // With a redirection, /dev/stdout is a regular file that the shell holds open.
  if (IsOpenAs(file, STDOUT_FILENO)) return WriteAll(STDOUT_FILENO, pieces);
  if (!S_ISREG(file.st_mode)) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    return descriptor < 0 ? errno : WriteAndClose(descriptor, pieces);
  }
  if (access(path.c_str(), W_OK) != 0) return errno;  // A rename would ignore its permissions.
  return Replace(FollowLinks(path), file.st_mode & ACCESSPERMS, pieces);
}

}  // namespace

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return ReadError(errno, path);
  InputFile file(path, descriptor);
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0) return ReadError(errno, path);
  if (S_ISDIR(facts.st_mode)) return Invalid("cannot read ", path, ": it is a folder, not a file");
  if (S_ISREG(facts.st_mode)) file.size_ = facts.st_size;
  return file;
}

InputFile::InputFile(InputFile&& other) noexcept
    : path_(std::move(other.path_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      size_(other.size_) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<size_t> InputFile::Read(std::span<char> buffer) const {
  size_t total = 0;
  while (total < buffer.size()) {
    const ssize_t count = read(descriptor_, buffer.data() + total, buffer.size() - total);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return ReadError(errno, path_);
    if (count > 0) total += count;
  }
  return total;
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  constexpr size_t kFirstGuess = 4096;
  constexpr size_t kMaxBytes = size_t{1} << 31;
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  std::string contents;
  size_t filled = 0;
  // One byte more than the size lets a single read see the end.
  for (size_t room = file.size().value_or(kFirstGuess) + 1; room <= kMaxBytes; room *= 2) {
    contents.resize(room);
    ASSIGN_OR_RETURN(const size_t count, file.Read(std::span(contents).subspan(filled)));
    filled += count;
    if (filled < room) {
      contents.resize(filled);
      return contents;
    }
  }
  return absl::ResourceExhaustedError(absl::StrCat("cannot read ", path, ": it is too large"));
}

std::string DraftBeside(const std::string& path) {
  static std::atomic<int> serial = 0;
  return std::filesystem::path(path).parent_path() /
         absl::StrCat(".graphopt-", getpid(), "-", serial++);
}

absl::Status WriteFile(const std::string& path, std::string_view contents) {
  return WriteFilePieces(path, {&contents, 1});
}

absl::Status WriteFilePieces(const std::string& path, std::span<const std::string_view> pieces) {
  const int error = Write(path, pieces);
  if (error == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(error, absl::StrCat("cannot write ", path));
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  return absl::StripPrefix(text, "\xEF\xBB\xBF");
}

}  // namespace graphopt
