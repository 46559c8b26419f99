corral_library(arena GLUE
  SOURCES battles.cpp blindness.cpp leaderboard.cpp retirer.cpp standings.cpp
  PUBLIC corral_rating corral_rules corral_serving)
