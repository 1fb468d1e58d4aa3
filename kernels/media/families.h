#ifndef KERNELS_MEDIA_FAMILIES_H_
#define KERNELS_MEDIA_FAMILIES_H_

// One function for each file of kernels.

#include "kernels/kernel.h"
#include "kernels/tensor_kernel.h"

namespace graphopt::media {

void AddBilinearKernel(KernelRegistry& registry);
void AddColorKernels(KernelRegistry& registry);
void AddCropKernels(KernelRegistry& registry);
void AddFakeQuantKernels(KernelRegistry& registry);
void AddFilterKernels(KernelRegistry& registry);
void AddMfccKernel(KernelRegistry& registry);
void AddNearestKernels(KernelRegistry& registry);
void AddPatchKernel(KernelRegistry& registry);
void AddProjectionKernels(KernelRegistry& registry);
void AddQuantizationKernels(KernelRegistry& registry);
void AddSpectrogramKernel(KernelRegistry& registry);
void AddSuppressionKernels(KernelRegistry& registry);
void AddWavKernels(KernelRegistry& registry);

void AddSuppressionKernels(TensorKernelRegistry& registry);
void AddWavKernels(TensorKernelRegistry& registry);

}  // namespace graphopt::media

#endif  // KERNELS_MEDIA_FAMILIES_H_
