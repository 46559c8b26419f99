# For `./run test long vllm` alone, which adds vLLM's wheel with pip.
name: corral-vllm
channels:
  - conda-forge
dependencies:
  - python=3.12.15
  - pip=26.2.1
