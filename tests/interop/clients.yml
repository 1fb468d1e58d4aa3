# The other programs that talk to the server in tests and benchmarks.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - curl=8.22.0
  - nginx=1.31.1
  - openssl=3.6.5
  - pkg-config=0.29.2
  - python=3.11
  - pip
  - pip:
      - tensorflow-serving-api==2.19.1  # Without its dependencies, which peers.yml has.
