corral_library(jobs GLUE
  SOURCES jobs.cpp
  PUBLIC corral_base
  PRIVATE corral_artifacts corral_checkpoint corral_tokenizer)
