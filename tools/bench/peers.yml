# Stock TensorFlow: the client and reference of tests/interop, and the benchmark's peer.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - tensorflow-cpu=2.19.1
  - tf-keras=2.19.0
  - numpy=2.4.6
  - grpcio=1.73.1
  - pytest=9.1.1
