corral_library(engine_harness SOURCES harness.cpp small_models.cpp
  PUBLIC corral_engine GTest::gtest PRIVATE hwy::hwy)
target_compile_options(corral_engine_harness PRIVATE -O0)

corral_test(engine
  SOURCES adapter_test.cpp cpu_backend_test.cpp engine_test.cpp page_cache_test.cpp random_model.cpp routing_test.cpp
          sampler_test.cpp thread_pool_test.cpp
  USES corral_engine_cpu corral_engine_harness hwy::hwy)

add_test(NAME engine_builds_alone
  COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/src/inference/engine ${CMAKE_CURRENT_BINARY_DIR}/alone
    --build-generator ${CMAKE_GENERATOR} --build-noclean
    --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
      -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
      -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0)  # with -g, ccache keys on the folder
