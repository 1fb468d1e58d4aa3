# OpenVINO, installed only when the benchmark is asked to time it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libopenvino-tensorflow-frontend=2026.4.0
  - libopenvino-intel-cpu-plugin=2026.4.0
