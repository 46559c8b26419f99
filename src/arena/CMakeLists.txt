corral_library(arena GLUE
  SOURCES battles.cpp blindness.cpp leaderboard.cpp retirer.cpp standings.cpp
          history.cpp insights.cpp memo.cpp
          competitions.cpp eraser.cpp pairing.cpp
  PUBLIC corral_rating corral_rules corral_serving)
