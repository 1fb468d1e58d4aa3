#ifndef KERNELS_GPU_CUDA_SHARED_LIBRARY_H_
#define KERNELS_GPU_CUDA_SHARED_LIBRARY_H_

#include <dlfcn.h>

#include <string>

#include "absl/status/status.h"

namespace graphopt::gpu {

// A library that is opened at run time, and stays open. NVIDIA's do not survive being closed.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL)) {
    NoteIfMissing(handle_);
  }

  // Null if it is missing, and then `status` says so.
  template <typename Function>
  Function Find(const char* name) {
    void* const address = handle_ == nullptr ? nullptr : dlsym(handle_, name);
    NoteIfMissing(address);
    return reinterpret_cast<Function>(address);
  }

  const absl::Status& status() const { return status_; }

 private:
  void NoteIfMissing(const void* found) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    if (found == nullptr && status_.ok()) status_ = absl::FailedPreconditionError(dlerror());
  }

  void* handle_;
  absl::Status status_;
};

// A member that points to the function of the same name, in a struct that begins with `library`.
// The headers' macros turn names into those of the current versions before they are quoted.
#define GRAPHOPT_QUOTE(name) #name
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared.
#define GRAPHOPT_IMPORT(name) \
  decltype(&::name) name = library.Find<decltype(&::name)>(GRAPHOPT_QUOTE(name))

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_CUDA_SHARED_LIBRARY_H_
