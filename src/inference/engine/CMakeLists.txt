# Configured by itself (cmake -S src/inference/engine), this builds the core and the reference back end with
# nothing but a compiler. -DCORRAL_CUDA=ON adds the CUDA back end, its check and its benchmark.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(corral_engine LANGUAGES CXX)
  include(../../../cmake/corral.cmake)
  # Whatever compiler that machine has may warn of more than ours does.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-error>)
  find_package(Threads REQUIRED)
  if(CORRAL_CUDA)
    add_subdirectory(${corral_root}/tests/cuda checks)
  endif()
endif()

corral_library(engine
  SOURCES agreement.cpp architecture.cpp cache_shape.cpp engine.cpp merged_weights.cpp
          page_cache.cpp random_weights.cpp reference_backend.cpp request_check.cpp routing.cpp
          sampler.cpp scheduler.cpp sequence_group.cpp state_cache.cpp tensors.cpp
  PUBLIC Threads::Threads)
# Of base, the engine sees one header.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/layers/engine/base)
file(CREATE_LINK ${corral_root}/src/base/error.h
  ${CMAKE_BINARY_DIR}/layers/engine/base/error.h SYMBOLIC)

if(TARGET hwy::hwy)
  corral_library(engine_cpu
    SOURCES cpu/attention.cpp cpu/cpu_backend.cpp cpu/feed_forward.cpp cpu/heads.cpp cpu/kernels.cpp
            cpu/low_rank.cpp cpu/matrix.cpp cpu/memory.cpp cpu/recurrence.cpp cpu/thread_pool.cpp cpu/vnni.cpp
            cpu/weights.cpp
    PUBLIC corral_engine
    PRIVATE hwy::hwy)
  target_compile_options(corral_engine_cpu PRIVATE -O3)
endif()

set(cuda_sources adapted_rows.cpp adapter_kernels.cu attention.cpp attention_kernels.cu blas.cpp
  card_lock.cpp device.cpp device_adapter.cpp device_sampler.cpp
  expert_kernels.cu experts.cpp footprint.cpp graphs.cpp head_kernels.cu matrix.cpp
  matrix_kernels.cu recurrence.cpp recurrence_kernels.cu row_kernels.cu sample_kernel.cu
  self_check.cpp step_layout.cpp transformer.cpp unchecked_backend.cpp weights.cpp)
list(TRANSFORM cuda_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/cuda/)
set_property(GLOBAL PROPERTY corral_cuda_sources ${cuda_sources})  # for the emulation in tests/cuda
if(CORRAL_CUDA)
  corral_library(engine_cuda
    SOURCES ${cuda_sources}
    PUBLIC corral_engine
    PRIVATE CUDA::cublasLt CUDA::cudart_static)
else()
  corral_library(engine_cuda SOURCES cuda/absent.cpp cuda/footprint.cpp PUBLIC corral_engine)
endif()
