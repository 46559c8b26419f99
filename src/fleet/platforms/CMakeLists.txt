corral_library(platforms GLUE
  PUBLIC corral_artifacts corral_tokenizer
  PRIVATE corral_checkpoint corral_engine corral_engine_cuda)
