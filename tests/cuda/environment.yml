# The toolkit with which compile.sh builds the CUDA back end. The host compiler is environment.yml's.
name: corral-cuda
channels:
  - conda-forge
dependencies:
  - cuda-nvcc-impl=13.2.51
  - cuda-cudart-dev=13.2.51
  - libcublas-dev=13.3.0.5
