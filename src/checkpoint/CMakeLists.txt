corral_library(checkpoint
  SOURCES checkpoint.cpp classifier.cpp config.cpp dtype.cpp inspect.cpp int8.cpp load.cpp
          lora.cpp quantize.cpp repo_files.cpp safetensors.cpp
  PUBLIC corral_base corral_engine
  PRIVATE corral_engine_cpu corral_engine_cuda)
