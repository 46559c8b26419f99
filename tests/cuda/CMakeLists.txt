# The CUDA back end's check and benchmark, for a real GPU and on the emulation. src/inference/engine's own
# build includes this folder too.
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(benchmark_sources ${root}/bench/gpu/benchmark.cpp ${root}/bench/gpu/latency.cpp
  ${root}/bench/gpu/noise_weights.cu)

if(NOT TARGET corral_checkpoint)
  # The two files of it that need no library.
  add_library(corral_checkpoint STATIC ${root}/src/inference/checkpoint/dtype.cpp ${root}/src/inference/checkpoint/int8.cpp)
  target_include_directories(corral_checkpoint PUBLIC ${root}/src)
endif()

function(add_gpu_programs suffix)
  add_executable(gpu_check${suffix} adapter_checks.cpp check.cpp expert_checks.cpp flat_json.cpp
    model_checks.cpp reference_checkpoint.cpp ${root}/tests/inference/engine/small_models.cpp)
  target_include_directories(gpu_check${suffix} PRIVATE ${root}/tests)
  target_compile_definitions(gpu_check${suffix}
    PRIVATE CORRAL_REFERENCE_DIR="${root}/tests/inference/checkpoint/reference")
  target_compile_options(gpu_check${suffix} PRIVATE -O0)
  target_link_libraries(gpu_check${suffix} PRIVATE ${ARGN} corral_checkpoint)
  add_executable(gpu_benchmark${suffix} ${benchmark_sources})
  target_link_libraries(gpu_benchmark${suffix} PRIVATE ${ARGN})
endfunction()

if(PROJECT_NAME STREQUAL corral_engine)
  add_gpu_programs("" corral_engine_cuda CUDA::cublasLt CUDA::cudart_static)
  return()
endif()

find_package(Boost CONFIG REQUIRED COMPONENTS context)
get_property(backend_sources GLOBAL PROPERTY corral_cuda_sources)
foreach(source IN LISTS backend_sources benchmark_sources)
  set_source_files_properties(${source} PROPERTIES LANGUAGE CXX)
endforeach()
# As objects, these come before the libraries, and so take the place of the build's own back end.
add_library(corral_cuda_emulated OBJECT ${backend_sources}
  emulation/capture.cpp emulation/card.cpp emulation/grid.cpp emulation/products.cpp)
target_include_directories(corral_cuda_emulated PUBLIC emulation)
target_link_libraries(corral_cuda_emulated PUBLIC corral_checkpoint Boost::context)
# A GPU faults on a load that is not aligned.
target_compile_options(corral_cuda_emulated PUBLIC -Wno-unknown-pragmas -fno-strict-aliasing
  PRIVATE -fsanitize=alignment -fsanitize-trap=alignment)

add_gpu_programs(_emulated corral_cuda_emulated)
add_test(NAME gpu_check_emulated COMMAND gpu_check_emulated)
add_test(NAME gpu_benchmark_emulated COMMAND gpu_benchmark_emulated toy)
corral_test(cuda_families SOURCES families_test.cpp USES corral_cuda_emulated)
target_compile_definitions(cuda_families_test
  PRIVATE CORRAL_REFERENCE_DIR="${root}/tests/inference/checkpoint/reference")

add_executable(corral_emulated ${root}/src/app/cli/main.cpp)
target_link_libraries(corral_emulated
  PRIVATE corral_cuda_emulated $<TARGET_PROPERTY:corral,LINK_LIBRARIES>)
