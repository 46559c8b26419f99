find_package(yaml-cpp CONFIG REQUIRED)
corral_library(runtime GLUE
  PUBLIC corral_capacity corral_jobs corral_platforms
  PRIVATE corral_engine_cuda yaml-cpp::yaml-cpp)
