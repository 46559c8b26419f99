corral_library(pipeline GLUE
  SOURCES commands.cpp intake.cpp plan.cpp reconciler.cpp run.cpp
  PUBLIC corral_serving
  PRIVATE corral_checkpoint corral_evaluation)
