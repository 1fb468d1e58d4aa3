# clang-tidy has its own environment because it is newer than the LLVM that graphopt links: from
# version 22 on it skips library headers, where it would otherwise spend most of its time.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.0  # The built-in headers that clang-tidy needs.
