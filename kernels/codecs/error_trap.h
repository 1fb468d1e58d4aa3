#ifndef KERNELS_CODECS_ERROR_TRAP_H_
#define KERNELS_CODECS_ERROR_TRAP_H_

#include <csetjmp>
#include <string>

#include "absl/functional/function_ref.h"
#include "graph/status_macros.h"

namespace graphopt::codecs {

// Turns the errors of libjpeg and libpng, whose handlers must not return, into a Status.
class ErrorTrap {
 public:
  // `task` follows "cannot" in an error.
  explicit ErrorTrap(const char* task) : task_(task) {}

  // Fail jumps out of `calls`, which must therefore hold nothing that has a destructor.
  absl::Status Run(absl::FunctionRef<void()> calls) {
    if (setjmp(return_point_) != 0) return Invalid("cannot ", task_, ": ", reason_);
    calls();
    return absl::OkStatus();
  }

  // Only from within Run.
  [[noreturn]] void Fail(const char* reason) {
    reason_ = reason;
    std::longjmp(return_point_, 1);
  }

 private:
  const char* task_;
  std::string reason_;
  std::jmp_buf return_point_;
};

}  // namespace graphopt::codecs

#endif  // KERNELS_CODECS_ERROR_TRAP_H_
