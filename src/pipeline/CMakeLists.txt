corral_library(pipeline GLUE
  SOURCES allowance.cpp checks.cpp commands.cpp critic.cpp evaluator.cpp intake.cpp judge.cpp
          ledger.cpp plan.cpp preparation.cpp profiler.cpp reconciler.cpp resolve.cpp run.cpp
          scorer.cpp sizing.cpp
  PUBLIC corral_evaluation corral_serving
  PRIVATE corral_checkpoint)
