#!/usr/bin/env bash
# Builds a test that uses graphopt's C++ API and matchers, with no checkout and no Bazel.
#
# usage: build.sh GRAPHOPT_FOLDER OUTPUT
#
# Run it in the conda environment of share/graphopt/environment.yml, which has the compiler and the
# versions of Abseil, protobuf, oneDNN and LLVM that the library was built with.
set -euo pipefail

read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs graphopt)
x86_64-conda-linux-gnu-g++ "$(dirname "$0")/layer_test.cc" -o "$2" "${flags[@]}" -lgmock_main \
  -isystem "$CONDA_PREFIX/include" -L"$CONDA_PREFIX/lib" -Wl,-rpath,"$CONDA_PREFIX/lib" \
  -B"$CONDA_PREFIX/bin" -fuse-ld=mold
