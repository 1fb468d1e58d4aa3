// Convolutions and pools by cuDNN. Version 9 marks these calls as deprecated and keeps them; its
// graph API would take several times the code, all of it of the kind that only hardware can test.

#include <cudnn.h>

#include <algorithm>
#include <array>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "kernels/gpu/cuda/driver.h"
#include "kernels/gpu/cuda/libraries.h"

namespace graphopt::gpu {
namespace {

constexpr size_t kMostScratchBytes = size_t{1} << 30;

struct Cudnn {
  SharedLibrary library{"libcudnn.so.9"};
  GRAPHOPT_IMPORT(cudnnConvolutionBackwardData);
  GRAPHOPT_IMPORT(cudnnConvolutionBackwardFilter);
  GRAPHOPT_IMPORT(cudnnConvolutionForward);
  GRAPHOPT_IMPORT(cudnnCreate);
  GRAPHOPT_IMPORT(cudnnCreateConvolutionDescriptor);
  GRAPHOPT_IMPORT(cudnnCreateFilterDescriptor);
  GRAPHOPT_IMPORT(cudnnCreatePoolingDescriptor);
  GRAPHOPT_IMPORT(cudnnCreateTensorDescriptor);
  GRAPHOPT_IMPORT(cudnnDestroy);
  GRAPHOPT_IMPORT(cudnnDestroyConvolutionDescriptor);
  GRAPHOPT_IMPORT(cudnnDestroyFilterDescriptor);
  GRAPHOPT_IMPORT(cudnnDestroyPoolingDescriptor);
  GRAPHOPT_IMPORT(cudnnDestroyTensorDescriptor);
  GRAPHOPT_IMPORT(cudnnGetConvolutionBackwardDataAlgorithm_v7);
  GRAPHOPT_IMPORT(cudnnGetConvolutionBackwardDataWorkspaceSize);
  GRAPHOPT_IMPORT(cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  GRAPHOPT_IMPORT(cudnnGetConvolutionBackwardFilterWorkspaceSize);
  GRAPHOPT_IMPORT(cudnnGetConvolutionForwardAlgorithm_v7);
  GRAPHOPT_IMPORT(cudnnGetConvolutionForwardWorkspaceSize);
  GRAPHOPT_IMPORT(cudnnGetErrorString);
  GRAPHOPT_IMPORT(cudnnPoolingBackward);
  GRAPHOPT_IMPORT(cudnnPoolingForward);
  GRAPHOPT_IMPORT(cudnnSetConvolutionGroupCount);
  GRAPHOPT_IMPORT(cudnnSetConvolutionMathType);
  GRAPHOPT_IMPORT(cudnnSetConvolutionNdDescriptor);
  GRAPHOPT_IMPORT(cudnnSetFilterNdDescriptor);
  GRAPHOPT_IMPORT(cudnnSetPoolingNdDescriptor);
  GRAPHOPT_IMPORT(cudnnSetStream);
  GRAPHOPT_IMPORT(cudnnSetTensorNdDescriptor);
};

const Cudnn& Api() {
  static const absl::NoDestructor<Cudnn> kApi;
  return *kApi;
}

absl::Status Check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
  const std::string message = absl::StrCat("cuDNN: ", Api().cudnnGetErrorString(status));
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
    return absl::ResourceExhaustedError(message);
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED
             ? absl::UnimplementedError(message)
             : absl::InternalError(message);
}

template <typename Handle, auto kDestroy>
using Owned = LibraryHandle<Handle, Api, kDestroy>;
using Image = Owned<cudnnTensorDescriptor_t, &Cudnn::cudnnDestroyTensorDescriptor>;

cudnnDataType_t TypeOf(DType dtype) {
  if (dtype == DType::kHalf) return CUDNN_DATA_HALF;
  if (dtype == DType::kBFloat16) return CUDNN_DATA_BFLOAT16;
  return dtype == DType::kDouble ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

int RankOf(const std::vector<int>& sizes) { return static_cast<int>(sizes.size()); }

// cuDNN lists the channels second, wherever they lie.
absl::Status Describe(DType dtype, const std::vector<int>& sizes, Image& image) {
  std::vector<int> strides(sizes.size(), 1);
  strides[0] = sizes[1];
  for (size_t axis = sizes.size() - 1; axis > 1; --axis) {
    strides[axis] = strides[0];
    strides[0] *= sizes[axis];
  }
  RETURN_IF_ERROR(Check(Api().cudnnCreateTensorDescriptor(&image.handle)));
  return Check(Api().cudnnSetTensorNdDescriptor(image.handle, TypeOf(dtype), RankOf(sizes),
                                                sizes.data(), strides.data()));
}

absl::Status UseStream(cudnnHandle_t handle, Stream& stream) {
  ASSIGN_OR_RETURN(CUstream queue, Enter(stream));
  return Check(Api().cudnnSetStream(handle, queue));
}

// The algorithms that sum plain products, in an order that does not depend on timing. Those by
// Fourier's or Winograd's transforms would spread an infinity as NaN.
bool IsPlain(cudnnConvolutionFwdAlgo_t algorithm) {
  return algorithm <= CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
}
bool IsPlain(cudnnConvolutionBwdDataAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
}
bool IsPlain(cudnnConvolutionBwdFilterAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
}

// The three functions of a direction all list its two operands and its result in one order.
template <typename Found, auto kSearch, auto kSize, auto kRun>
class Convolver final : public Routine {
 public:
  Convolver(cudnnHandle_t handle, Correlation spec) : handle_(handle), spec_(std::move(spec)) {}

  absl::Status Plan() {
    RETURN_IF_ERROR(Describe(spec_.dtype, spec_.input, input_));
    RETURN_IF_ERROR(Describe(spec_.dtype, spec_.result, result_));
    RETURN_IF_ERROR(DescribeFilter());
    RETURN_IF_ERROR(DescribeConvolution());
    return ChooseAlgorithm();
  }

  size_t scratch_bytes() const override { return scratch_bytes_; }

  absl::Status Launch(Stream& stream, std::span<const Pointer> operands, Pointer scratch) override {
    RETURN_IF_ERROR(UseStream(handle_, stream));
    const auto [first, second, made] = Descriptors();
    return Check((Api().*kRun)(handle_, Factor(spec_.dtype, 1), first, AsAddress(operands[0]),
                               second, AsAddress(operands[1]), convolution_.handle, algorithm_,
                               AsAddress(scratch), scratch_bytes_, Factor(spec_.dtype, 0), made,
                               AsAddress(operands[2])));
  }

 private:
  auto Descriptors() const {
    if constexpr (std::is_same_v<Found, cudnnConvolutionFwdAlgoPerf_t>) {
      return std::tuple(input_.handle, filter_.handle, result_.handle);
    } else if constexpr (std::is_same_v<Found, cudnnConvolutionBwdDataAlgoPerf_t>) {
      return std::tuple(filter_.handle, result_.handle, input_.handle);
    } else {
      return std::tuple(input_.handle, result_.handle, filter_.handle);
    }
  }

  absl::Status DescribeFilter() {
    std::vector<int> sizes = {spec_.result[1], spec_.input[1] / spec_.groups};
    sizes.insert(sizes.end(), spec_.window.begin(), spec_.window.end());
    RETURN_IF_ERROR(Check(Api().cudnnCreateFilterDescriptor(&filter_.handle)));
    return Check(Api().cudnnSetFilterNdDescriptor(filter_.handle, TypeOf(spec_.dtype),
                                                  CUDNN_TENSOR_NHWC, RankOf(sizes), sizes.data()));
  }

  // The default would take TF32 for float32.
  cudnnMathType_t MathType() const {
    if (SizeOf(spec_.dtype) == 2) return CUDNN_TENSOR_OP_MATH;
    return spec_.fast_math ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
  }

  absl::Status DescribeConvolution() {
    RETURN_IF_ERROR(Check(Api().cudnnCreateConvolutionDescriptor(&convolution_.handle)));
    RETURN_IF_ERROR(Check(Api().cudnnSetConvolutionNdDescriptor(
        convolution_.handle, RankOf(spec_.window), spec_.padding.data(), spec_.strides.data(),
        spec_.dilations.data(), CUDNN_CROSS_CORRELATION,
        spec_.dtype == DType::kDouble ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)));
    RETURN_IF_ERROR(Check(Api().cudnnSetConvolutionGroupCount(convolution_.handle, spec_.groups)));
    return Check(Api().cudnnSetConvolutionMathType(convolution_.handle, MathType()));
  }

  // The search ranks algorithms under several math types. Ours stays, so the size is asked anew,
  // which also tells whether the algorithm works under it.
  absl::Status ChooseAlgorithm() {
    const auto [first, second, made] = Descriptors();
    std::array<Found, 16> ranking = {};
    int count = 0;
    RETURN_IF_ERROR(
        Check((Api().*kSearch)(handle_, first, second, convolution_.handle, made,
                               static_cast<int>(ranking.size()), &count, ranking.data())));
    for (const Found& found : std::span(ranking).first(count)) {
      if (found.status != CUDNN_STATUS_SUCCESS || !(spec_.fast_math || IsPlain(found.algo)))
        continue;
      algorithm_ = found.algo;
      const cudnnStatus_t sized = (Api().*kSize)(handle_, first, second, convolution_.handle, made,
                                                 algorithm_, &scratch_bytes_);
      if (sized == CUDNN_STATUS_SUCCESS && scratch_bytes_ <= kMostScratchBytes)
        return absl::OkStatus();
    }
    return Check(CUDNN_STATUS_NOT_SUPPORTED);
  }

  cudnnHandle_t handle_;
  const Correlation spec_;
  Image input_;
  Image result_;
  Owned<cudnnFilterDescriptor_t, &Cudnn::cudnnDestroyFilterDescriptor> filter_;
  Owned<cudnnConvolutionDescriptor_t, &Cudnn::cudnnDestroyConvolutionDescriptor> convolution_;
  decltype(Found::algo) algorithm_ = {};
  size_t scratch_bytes_ = 0;
};

using Forward =
    Convolver<cudnnConvolutionFwdAlgoPerf_t, &Cudnn::cudnnGetConvolutionForwardAlgorithm_v7,
              &Cudnn::cudnnGetConvolutionForwardWorkspaceSize, &Cudnn::cudnnConvolutionForward>;
using InputGradient = Convolver<
    cudnnConvolutionBwdDataAlgoPerf_t, &Cudnn::cudnnGetConvolutionBackwardDataAlgorithm_v7,
    &Cudnn::cudnnGetConvolutionBackwardDataWorkspaceSize, &Cudnn::cudnnConvolutionBackwardData>;
using FilterGradient = Convolver<
    cudnnConvolutionBwdFilterAlgoPerf_t, &Cudnn::cudnnGetConvolutionBackwardFilterAlgorithm_v7,
    &Cudnn::cudnnGetConvolutionBackwardFilterWorkspaceSize, &Cudnn::cudnnConvolutionBackwardFilter>;

class Pooler final : public Routine {
 public:
  Pooler(cudnnHandle_t handle, Pool spec) : handle_(handle), spec_(std::move(spec)) {}

  absl::Status Plan() {
    RETURN_IF_ERROR(Describe(spec_.dtype, spec_.input, input_));
    RETURN_IF_ERROR(Describe(spec_.dtype, spec_.result, result_));
    RETURN_IF_ERROR(Check(Api().cudnnCreatePoolingDescriptor(&pool_.handle)));
    return Check(Api().cudnnSetPoolingNdDescriptor(
        pool_.handle,
        spec_.averages ? CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING
                       : CUDNN_POOLING_MAX_DETERMINISTIC,
        CUDNN_NOT_PROPAGATE_NAN, RankOf(spec_.window), spec_.window.data(), spec_.padding.data(),
        spec_.strides.data()));
  }

  size_t scratch_bytes() const override { return 0; }

  absl::Status Launch(Stream& stream, std::span<const Pointer> operands,
                      Pointer /*scratch*/) override {
    RETURN_IF_ERROR(UseStream(handle_, stream));
    const void* const one = Factor(spec_.dtype, 1);
    const void* const zero = Factor(spec_.dtype, 0);
    const void* const given = AsAddress(operands.front());
    void* const made = AsAddress(operands.back());
    if (!spec_.is_gradient) {
      return Check(Api().cudnnPoolingForward(handle_, pool_.handle, one, input_.handle, given, zero,
                                             result_.handle, made));
    }
    // An average's gradient depends on neither, so memory of the right sizes stands in.
    const void* const input = spec_.averages ? made : AsAddress(operands[1]);
    const void* const result = spec_.averages ? given : AsAddress(operands[2]);
    return Check(Api().cudnnPoolingBackward(handle_, pool_.handle, one, result_.handle, result,
                                            result_.handle, given, input_.handle, input, zero,
                                            input_.handle, made));
  }

 private:
  cudnnHandle_t handle_;
  const Pool spec_;
  Image input_;
  Image result_;
  Owned<cudnnPoolingDescriptor_t, &Cudnn::cudnnDestroyPoolingDescriptor> pool_;
};

struct DnnHandle final : Dnn, Owned<cudnnHandle_t, &Cudnn::cudnnDestroy> {
  absl::StatusOr<std::unique_ptr<Routine>> Prepare(const Correlation& spec) override {
    if (spec.direction == Correlation::Direction::kForward) return Planned<Forward>(spec);
    if (spec.direction == Correlation::Direction::kInputGradient)
      return Planned<InputGradient>(spec);
    return Planned<FilterGradient>(spec);
  }

  absl::StatusOr<std::unique_ptr<Routine>> Prepare(const Pool& spec) override {
    return Planned<Pooler>(spec);
  }

  template <typename Kind>
  absl::StatusOr<std::unique_ptr<Routine>> Planned(const auto& spec) {
    auto routine = std::make_unique<Kind>(handle, spec);
    RETURN_IF_ERROR(routine->Plan());
    return routine;
  }
};

}  // namespace

absl::StatusOr<std::unique_ptr<Dnn>> Dnn::Open() {
  RETURN_IF_ERROR(Api().library.status());
  auto dnn = std::make_unique<DnnHandle>();
  RETURN_IF_ERROR(Check(Api().cudnnCreate(&dnn->handle)));
  return dnn;
}

}  // namespace graphopt::gpu
