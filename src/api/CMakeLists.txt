corral_library(api GLUE
  SOURCES access.cpp arena_routes.cpp key_routes.cpp record.cpp routes.cpp submission_routes.cpp
  PUBLIC corral_arena corral_pipeline)
