#include "kernels/cpu/printing.h"

#include <atomic>
#include <memory>
#include <type_traits>

#include "glog/logging.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

std::string ElementText(DType dtype, const void* data, int64_t index) {
  if (dtype == DType::kString) return static_cast<const std::string*>(data)[index];
  std::string text = NameOf(dtype);
  VisitReal(dtype, [&]<typename T>() {
    text = absl::StrCat(+static_cast<Computed<T>>(static_cast<const T*>(data)[index]));
  });
  return text;
}

// How often one node has run in one session.
struct RunCount : Object {
  std::atomic<int64_t> runs = 0;
};

absl::StatusOr<TensorKernel> PrintKernel(const TensorKernelSetup& setup) {
  const auto count = std::static_pointer_cast<RunCount>(setup.session.FindOrCreate(
      "print counts", setup.node_name, [] { return std::make_shared<RunCount>(); }));
  return [&attrs = setup.attrs, count](const TensorCall& call) {
    call.outputs[0] = call.input(0);
    const int64_t first_n = attrs.Int("first_n");
    if (first_n >= 0 && count->runs++ >= first_n) return absl::OkStatus();
    std::string line = attrs.String("message");
    for (const Tensor* data : call.inputs.subspan(1)) {
      line += Summary(data->dtype(), data->raw(), data->size(), attrs.Int("summarize"));
    }
    LOG(INFO) << line;
    return absl::OkStatus();
  };
}

absl::StatusOr<google::LogSeverity> SeverityOf(const std::string& stream) {
  if (stream == "log(error)") return google::GLOG_ERROR;
  if (stream == "log(warning)") return google::GLOG_WARNING;
  if (stream == "log(info)" || stream == "stdout" || stream == "stderr" ||
      stream.starts_with("file://")) {
    return google::GLOG_INFO;
  }
  return Invalid("output_stream must be stdout, stderr, log(info), log(warning), log(error) or a ",
                 "file:// address, but is \"", stream, "\"");
}

absl::StatusOr<TensorKernel> PrintV2Kernel(const TensorKernelSetup& setup) {
  ASSIGN_OR_RETURN(const google::LogSeverity severity,
                   SeverityOf(setup.attrs.String("output_stream")));
  return [severity, &end = setup.attrs.String("end")](const TensorCall& call) {
    if (call.input(0).rank() != 0) return Invalid("input must be a scalar, but is ", call.input(0));
    LOG_AT_LEVEL(severity) << *call.input(0).data<std::string>() << end;
    return absl::OkStatus();
  };
}

}  // namespace

std::string Summary(DType dtype, const void* data, int64_t count, int64_t limit) {
  const bool is_cut = limit >= 0 && count > limit;
  std::string text = "[";
  for (int64_t i = 0; i < (is_cut ? limit : count); ++i) {
    absl::StrAppend(&text, i > 0 ? " " : "", ElementText(dtype, data, i));
  }
  return text + (is_cut ? "...]" : "]");
}

void AddPrintKernels(TensorKernelRegistry& registry) {
  registry.insert({{"Print", PrintKernel}, {"PrintV2", PrintV2Kernel}});
}

}  // namespace graphopt
