# The pinned toolchain and libraries. `./dev` installs them outside the checkout.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bazel=7.7.1
  - gxx_linux-64=14.4.0
  - libgrpc=1.78.1
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - glog=0.7.1
  - eigen=5.0.1
  - gtest=1.18.0
  - onednn=3.13.4=threadpool*
  - llvmdev=21.1.8
  - clang-tools=21.1.8
  - clang-21=21.1.8  # The built-in headers that clang-tidy needs.
  - buildifier=8.5.1
  - mold=2.40.4
  - grpcurl=1.9.3
  - python=3.11
  - ruff=0.16.9
  - mypy=2.3.0
