corral_library(rules
  SOURCES comparison.cpp matchmaker.cpp retirement.cpp simulation.cpp
  PUBLIC corral_base corral_rating)
