#include "tests/gpu/host_code.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "graph/io/file.h"
#include "graph/status_macros.h"
#include "tests/gpu/shim_source.h"

namespace graphopt::gpu {
namespace {

constexpr std::string_view kOptions =
    "-std=c++17 -O1 -w -march=native -ffp-contract=off -fno-strict-aliasing -fno-math-errno "
    "-fno-gnu-unique "
    "-fsanitize=alignment,signed-integer-overflow,bounds -fsanitize-trap=all -fPIC -shared "
    "-nostdlib -pipe";

// A folder that goes with this object. No two have one name, as dlopen knows a library by its path.
class ScratchFolder {
 public:
  ScratchFolder() {
    static std::atomic<int> count = 0;
    path_ = std::filesystem::temp_directory_path() /
            absl::StrCat("graphopt_kernels_", getpid(), "_", ++count);
    std::filesystem::create_directory(path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string File(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace

absl::StatusOr<std::string> HostCode::DescribeCompiler() {
  if (!std::filesystem::exists(HOST_COMPILER)) {
    return absl::FailedPreconditionError(
        "the test device needs the compiler of the build, " HOST_COMPILER);
  }
  return absl::StrCat(HOST_COMPILER, " ", kOptions, "\n", ShimSource());
}

absl::StatusOr<std::string> HostCode::Compile(const std::string& source) {
  const ScratchFolder folder;
  RETURN_IF_ERROR(WriteFile(folder.File("kernels.cc"), absl::StrCat(ShimSource(), source)));
  const std::string command =
      absl::StrCat("'" HOST_COMPILER "' ", kOptions, " '", folder.File("kernels.cc"), "' -o '",
                   folder.File("kernels.so"), "'");
  if (std::system(command.c_str()) != 0)
    return absl::InternalError("the kernels do not compile for the host");
  return ReadFile(folder.File("kernels.so"));
}

absl::StatusOr<std::unique_ptr<HostCode>> HostCode::Load(const std::string& code) {
  const ScratchFolder folder;
  RETURN_IF_ERROR(WriteFile(folder.File("kernels.so"), code));
  void* const library = dlopen(folder.File("kernels.so").c_str(), RTLD_NOW);
  if (library == nullptr) return absl::InternalError(dlerror());
  *static_cast<const ThreadView**>(dlsym(library, "thread_view")) = CurrentThreadView();
  return std::unique_ptr<HostCode>(new HostCode(library));
}

HostCode::~HostCode() { dlclose(library_); }

HostKernel HostCode::Find(const std::string& name) const {
  return reinterpret_cast<HostKernel>(dlsym(library_, name.c_str()));
}

}  // namespace graphopt::gpu
