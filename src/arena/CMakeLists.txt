corral_library(arena GLUE
  SOURCES battles.cpp leaderboard.cpp matchmaker.cpp
  PUBLIC corral_rating corral_serving)
