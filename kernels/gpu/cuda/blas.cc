// Matrix products by cuBLASLt.

#include <cublasLt.h>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "kernels/gpu/cuda/driver.h"
#include "kernels/gpu/cuda/libraries.h"

namespace graphopt::gpu {
namespace {

constexpr uint64_t kMostScratchBytes = uint64_t{32} << 20;  // What NVIDIA advises for Hopper.

struct CublasLt {
  SharedLibrary library{"libcublasLt.so.13"};
  GRAPHOPT_IMPORT(cublasLtCreate);
  GRAPHOPT_IMPORT(cublasLtDestroy);
  GRAPHOPT_IMPORT(cublasLtGetStatusString);
  GRAPHOPT_IMPORT(cublasLtMatmul);
  GRAPHOPT_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  GRAPHOPT_IMPORT(cublasLtMatmulDescCreate);
  GRAPHOPT_IMPORT(cublasLtMatmulDescDestroy);
  GRAPHOPT_IMPORT(cublasLtMatmulDescSetAttribute);
  GRAPHOPT_IMPORT(cublasLtMatmulPreferenceCreate);
  GRAPHOPT_IMPORT(cublasLtMatmulPreferenceDestroy);
  GRAPHOPT_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  GRAPHOPT_IMPORT(cublasLtMatrixLayoutCreate);
  GRAPHOPT_IMPORT(cublasLtMatrixLayoutDestroy);
  GRAPHOPT_IMPORT(cublasLtMatrixLayoutSetAttribute);
};

const CublasLt& Api() {
  static const absl::NoDestructor<CublasLt> kApi;
  return *kApi;
}

absl::Status Check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  const std::string message = absl::StrCat("cuBLASLt: ", Api().cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return absl::ResourceExhaustedError(message);
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? absl::UnimplementedError(message)
                                               : absl::InternalError(message);
}

template <typename Handle, auto kDestroy>
using Owned = LibraryHandle<Handle, Api, kDestroy>;

// The library checks the size of an attribute's value, so callers name its type.
template <typename Handle, auto kDestroy, auto kSet>
struct Descriptor : Owned<Handle, kDestroy> {
  template <typename T>
  absl::Status Set(auto attribute, std::type_identity_t<T> value) {
    return Check(
        (Api().*kSet)(this->handle, attribute, static_cast<const void*>(&value), sizeof(value)));
  }
};

using Layout = Descriptor<cublasLtMatrixLayout_t, &CublasLt::cublasLtMatrixLayoutDestroy,
                          &CublasLt::cublasLtMatrixLayoutSetAttribute>;
using Operation = Descriptor<cublasLtMatmulDesc_t, &CublasLt::cublasLtMatmulDescDestroy,
                             &CublasLt::cublasLtMatmulDescSetAttribute>;
using Preference =
    Descriptor<cublasLtMatmulPreference_t, &CublasLt::cublasLtMatmulPreferenceDestroy,
               &CublasLt::cublasLtMatmulPreferenceSetAttribute>;

cudaDataType TypeOf(DType dtype) {
  if (dtype == DType::kHalf) return CUDA_R_16F;
  if (dtype == DType::kBFloat16) return CUDA_R_16BF;
  return dtype == DType::kDouble ? CUDA_R_64F : CUDA_R_32F;
}

// CUBLAS_COMPUTE_32F takes tensor cores for 16-bit operands, and never TF32.
cublasComputeType_t ComputeTypeOf(const Gemm& gemm) {
  if (gemm.dtype == DType::kDouble) return CUBLAS_COMPUTE_64F;
  return gemm.fast_math && gemm.dtype == DType::kFloat ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                       : CUBLAS_COMPUTE_32F;
}

class Product final : public Routine {
 public:
  Product(cublasLtHandle_t handle, const Gemm& gemm) : handle_(handle), gemm_(gemm) {}

  absl::Status Plan() {
    RETURN_IF_ERROR(Describe(gemm_.left, gemm_.rows, gemm_.depth, left_));
    RETURN_IF_ERROR(Describe(gemm_.right, gemm_.depth, gemm_.columns, right_));
    RETURN_IF_ERROR(Describe({.leading = gemm_.rows, .batch_stride = gemm_.rows * gemm_.columns},
                             gemm_.rows, gemm_.columns, result_));
    RETURN_IF_ERROR(DescribeOperation());
    return ChooseAlgorithm();
  }

  size_t scratch_bytes() const override { return choice_.workspaceSize; }

  // With a factor of 0 the old result is not read.
  absl::Status Launch(Stream& stream, std::span<const Pointer> operands, Pointer scratch) override {
    ASSIGN_OR_RETURN(CUstream queue, Enter(stream));
    if (gemm_.bias) RETURN_IF_ERROR(SetBias(operands[2]));
    void* const result = AsAddress(operands.back());
    return Check(Api().cublasLtMatmul(
        handle_, operation_.handle, Factor(gemm_.dtype, 1), AsAddress(operands[0]), left_.handle,
        AsAddress(operands[1]), right_.handle, Factor(gemm_.dtype, 0), result, result_.handle,
        result, result_.handle, &choice_.algo, AsAddress(scratch), choice_.workspaceSize, queue));
  }

 private:
  // A layout has the sizes of what is stored.
  absl::Status Describe(const Gemm::Matrix& matrix, int64_t rows, int64_t columns,
                        Layout& layout) const {
    if (matrix.transposed) std::swap(rows, columns);
    RETURN_IF_ERROR(Check(Api().cublasLtMatrixLayoutCreate(&layout.handle, TypeOf(gemm_.dtype),
                                                           rows, columns, matrix.leading)));
    if (gemm_.batch == 1) return absl::OkStatus();
    RETURN_IF_ERROR(layout.Set<int32_t>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, gemm_.batch));
    return layout.Set<int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }

  absl::Status DescribeOperation() {
    RETURN_IF_ERROR(Check(
        Api().cublasLtMatmulDescCreate(&operation_.handle, ComputeTypeOf(gemm_),
                                       gemm_.dtype == DType::kDouble ? CUDA_R_64F : CUDA_R_32F)));
    auto flip = [](const Gemm::Matrix& matrix) {
      return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    RETURN_IF_ERROR(operation_.Set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, flip(gemm_.left)));
    RETURN_IF_ERROR(operation_.Set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, flip(gemm_.right)));
    const uint32_t epilogue =
        (gemm_.bias ? CUBLASLT_EPILOGUE_BIAS : 0) | (gemm_.relu ? CUBLASLT_EPILOGUE_RELU : 0);
    if (epilogue != 0)
      RETURN_IF_ERROR(operation_.Set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue));
    // The search does not read the bias, but learns its alignment from the address.
    return gemm_.bias ? SetBias(kBlockAlignment + kOperandAlignment) : absl::OkStatus();
  }

  absl::Status SetBias(Pointer bias) {
    return operation_.Set<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, AsAddress(bias));
  }

  // The other schemes would round partial sums to the result's type.
  absl::Status ChooseAlgorithm() {
    Preference wish;
    RETURN_IF_ERROR(Check(Api().cublasLtMatmulPreferenceCreate(&wish.handle)));
    RETURN_IF_ERROR(
        wish.Set<uint64_t>(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostScratchBytes));
    RETURN_IF_ERROR(wish.Set<uint32_t>(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                       CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
    RETURN_IF_ERROR(
        wish.Set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, gemm_.left.alignment));
    RETURN_IF_ERROR(
        wish.Set<uint32_t>(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, gemm_.right.alignment));
    int found = 0;
    RETURN_IF_ERROR(Check(Api().cublasLtMatmulAlgoGetHeuristic(
        handle_, operation_.handle, left_.handle, right_.handle, result_.handle, result_.handle,
        wish.handle, /*requestedAlgoCount=*/1, &choice_, &found)));
    return Check(found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : choice_.state);
  }

  cublasLtHandle_t handle_;
  const Gemm gemm_;
  Layout left_;
  Layout right_;
  Layout result_;
  Operation operation_;
  cublasLtMatmulHeuristicResult_t choice_ = {};
};

struct BlasHandle final : Blas, Owned<cublasLtHandle_t, &CublasLt::cublasLtDestroy> {
  absl::StatusOr<std::unique_ptr<Routine>> Prepare(const Gemm& gemm) override {
    auto product = std::make_unique<Product>(handle, gemm);
    RETURN_IF_ERROR(product->Plan());
    return product;
  }
};

}  // namespace

absl::StatusOr<std::unique_ptr<Blas>> Blas::Open() {
  RETURN_IF_ERROR(Api().library.status());
  auto blas = std::make_unique<BlasHandle>();
  RETURN_IF_ERROR(Check(Api().cublasLtCreate(&blas->handle)));
  return blas;
}

}  // namespace graphopt::gpu
