#ifndef GRAPH_IO_FILE_H_
#define GRAPH_IO_FILE_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace graphopt {

// A file, pipe or device that is open for reading. Errors name the path.
class InputFile {
 public:
  static absl::StatusOr<InputFile> Open(const std::string& path);
  InputFile(InputFile&& other) noexcept;
  ~InputFile();

  int descriptor() const { return descriptor_; }
  // Only a regular file knows it.
  std::optional<size_t> size() const { return size_; }
  // Fills `buffer` unless the file ends first. Returns how many bytes it read.
  absl::StatusOr<size_t> Read(std::span<char> buffer) const;

 private:
  InputFile(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  std::string path_;
  int descriptor_;
  std::optional<size_t> size_;
};

// The whole of a file, a pipe or a device. Errors name the path.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// Replaces a regular file in one step, so that a failure leaves the old one or none. A symbolic
// link is followed; a pipe or a device, such as /dev/stdout, is written in place.
absl::Status WriteFile(const std::string& path, std::string_view contents);
// The same for contents that lie in several pieces.
absl::Status WriteFilePieces(const std::string& path, std::span<const std::string_view> pieces);

// A new name in the same folder, under which to write what then takes the place of `path`.
std::string DraftBeside(const std::string& path);

// `text` without the UTF-8 byte order mark that some editors put first.
std::string_view WithoutByteOrderMark(std::string_view text);

}  // namespace graphopt

#endif  // GRAPH_IO_FILE_H_
