# Configured by itself (cmake -S src/engine), this builds the core and the reference back end with
# nothing but a compiler.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(corral_engine LANGUAGES CXX)
  include(../../cmake/corral.cmake)
  find_package(Threads REQUIRED)
endif()

corral_library(engine
  SOURCES architecture.cpp engine.cpp job.cpp page_cache.cpp reference_backend.cpp
          request_check.cpp sampler.cpp scheduler.cpp tensors.cpp
  PUBLIC Threads::Threads)
# Of base, the engine sees one header.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/layers/engine/base)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/../base/error.h
  ${CMAKE_BINARY_DIR}/layers/engine/base/error.h SYMBOLIC)

if(TARGET hwy::hwy)
  corral_library(engine_cpu
    SOURCES cpu/attention.cpp cpu/cpu_backend.cpp cpu/matrix.cpp cpu/memory.cpp cpu/thread_pool.cpp
            cpu/kernels.cpp
    PUBLIC corral_engine
    PRIVATE hwy::hwy)
  target_compile_options(corral_engine_cpu PRIVATE -O3)
endif()
