#include "kernels/gpu/cuda/compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/status_macros.h"
#include "kernels/gpu/cuda/shared_library.h"

namespace graphopt::gpu {
namespace {

struct Nvrtc {
  SharedLibrary library{"libnvrtc.so.13"};
  GRAPHOPT_IMPORT(nvrtcCompileProgram);
  GRAPHOPT_IMPORT(nvrtcCreateProgram);
  GRAPHOPT_IMPORT(nvrtcDestroyProgram);
  GRAPHOPT_IMPORT(nvrtcGetCUBIN);
  GRAPHOPT_IMPORT(nvrtcGetCUBINSize);
  GRAPHOPT_IMPORT(nvrtcGetErrorString);
  GRAPHOPT_IMPORT(nvrtcGetNumSupportedArchs);
  GRAPHOPT_IMPORT(nvrtcGetProgramLog);
  GRAPHOPT_IMPORT(nvrtcGetProgramLogSize);
  GRAPHOPT_IMPORT(nvrtcGetSupportedArchs);
  GRAPHOPT_IMPORT(nvrtcVersion);
};

const Nvrtc& Api() {
  static const absl::NoDestructor<Nvrtc> kApi;
  return *kApi;
}

absl::Status Check(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("NVRTC: ", Api().nvrtcGetErrorString(result)));
}

// Subnormals are flushed, as on the host. NVRTC would contract `a * b + c` unless it is told.
std::vector<std::string> Options(int architecture, bool fast_math) {
  return {absl::StrCat("--gpu-architecture=sm_", architecture),
          "--std=c++17",
          "--device-as-default-execution-space",  // For generic lambdas.
          "--disable-warnings",
          "--ftz=true",
          "--prec-div=true",
          "--prec-sqrt=true",
          fast_math ? "--fmad=true" : "--fmad=false"};
}

std::string LogOf(nvrtcProgram program) {
  size_t size = 0;  // With the final zero.
  if (Api().nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS || size == 0) return "";
  std::string log(size, '\0');
  Api().nvrtcGetProgramLog(program, log.data());
  log.pop_back();
  return log;
}

}  // namespace

absl::StatusOr<std::string> DescribeCompiler(int architecture) {
  RETURN_IF_ERROR(Api().library.status());
  int count = 0;
  RETURN_IF_ERROR(Check(Api().nvrtcGetNumSupportedArchs(&count)));
  std::vector<int> known(count);
  RETURN_IF_ERROR(Check(Api().nvrtcGetSupportedArchs(known.data())));
  if (std::ranges::find(known, architecture) == known.end()) {
    return absl::FailedPreconditionError(
        absl::StrCat("NVRTC cannot compile for sm_", architecture));
  }
  int major = 0;
  int minor = 0;
  RETURN_IF_ERROR(Check(Api().nvrtcVersion(&major, &minor)));
  return absl::StrCat("NVRTC ", major, ".", minor, " ",
                      absl::StrJoin(Options(architecture, false), " "));
}

absl::StatusOr<std::string> CompileCuda(const std::string& source, int architecture,
                                        bool fast_math) {
  RETURN_IF_ERROR(Api().library.status());
  nvrtcProgram program = nullptr;
  RETURN_IF_ERROR(
      Check(Api().nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr)));
  const absl::Cleanup destroy = [&] { Api().nvrtcDestroyProgram(&program); };

  const std::vector<std::string> options = Options(architecture, fast_math);
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(),
                         [](const std::string& option) { return option.c_str(); });
  const absl::Status compiled =
      Check(Api().nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data()));
  if (!compiled.ok())
    return absl::InternalError(absl::StrCat(compiled.message(), "\n", LogOf(program)));

  size_t size = 0;
  RETURN_IF_ERROR(Check(Api().nvrtcGetCUBINSize(program, &size)));
  std::string code(size, '\0');
  RETURN_IF_ERROR(Check(Api().nvrtcGetCUBIN(program, code.data())));
  return code;
}

}  // namespace graphopt::gpu
