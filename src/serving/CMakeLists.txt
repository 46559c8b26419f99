corral_library(serving GLUE
  SOURCES completions.cpp placement.cpp remote.cpp replier.cpp
  PUBLIC corral_artifacts corral_auth corral_runtime corral_tokenizer)
