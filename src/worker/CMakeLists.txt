corral_library(worker
  SOURCES classify.cpp completion_request.cpp completions.cpp inputs.cpp job.cpp predict.cpp
          reply_text.cpp worker.cpp
  PUBLIC corral_checkpoint
  PRIVATE corral_net corral_tokenizer)
