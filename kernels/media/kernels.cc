#include "kernels/media/kernels.h"

#include "kernels/media/families.h"

namespace graphopt {

void AddMediaKernels(KernelRegistry& registry) {
  media::AddBilinearKernel(registry);
  media::AddColorKernels(registry);
  media::AddCropKernels(registry);
  media::AddFakeQuantKernels(registry);
  media::AddFilterKernels(registry);
  media::AddMfccKernel(registry);
  media::AddNearestKernels(registry);
  media::AddPatchKernel(registry);
  media::AddProjectionKernels(registry);
  media::AddQuantizationKernels(registry);
  media::AddSpectrogramKernel(registry);
  media::AddSuppressionKernels(registry);
  media::AddWavKernels(registry);
}

void AddMediaTensorKernels(TensorKernelRegistry& registry) {
  media::AddSuppressionKernels(registry);
  media::AddWavKernels(registry);
}

}  // namespace graphopt
