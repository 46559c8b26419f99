corral_library(serving GLUE
  SOURCES completions.cpp models.cpp placement.cpp platforms.cpp remote.cpp replier.cpp scores.cpp
          traffic.cpp
  PUBLIC corral_artifacts corral_auth corral_runtime corral_tokenizer
  PRIVATE corral_engine)
