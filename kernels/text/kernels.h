#ifndef KERNELS_TEXT_KERNELS_H_
#define KERNELS_TEXT_KERNELS_H_

#include "kernels/tensor_kernel.h"

namespace graphopt {

// Case, length, whitespace, substrings and Base64.
void AddCharacterKernels(TensorKernelRegistry& registry);
// AsString, StringFormat and StringToNumber.
void AddFormattingKernels(TensorKernelRegistry& registry);
void AddHashBucketKernels(TensorKernelRegistry& registry);
void AddNGramKernels(TensorKernelRegistry& registry);
void AddRegexKernels(TensorKernelRegistry& registry);
void AddStringJoinKernels(TensorKernelRegistry& registry);
void AddStringSplitKernels(TensorKernelRegistry& registry);
void AddUnicodeKernels(TensorKernelRegistry& registry);

inline void AddTextKernels(TensorKernelRegistry& registry) {
  for (const auto add :
       {AddCharacterKernels, AddFormattingKernels, AddHashBucketKernels, AddNGramKernels,
        AddRegexKernels, AddStringJoinKernels, AddStringSplitKernels, AddUnicodeKernels}) {
    add(registry);
  }
}

}  // namespace graphopt

#endif  // KERNELS_TEXT_KERNELS_H_
