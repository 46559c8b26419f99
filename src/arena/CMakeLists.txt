corral_library(arena GLUE
  SOURCES battles.cpp blindness.cpp competitions.cpp eraser.cpp history.cpp insights.cpp
          leaderboard.cpp lineup.cpp memo.cpp pairing.cpp retirer.cpp standings.cpp
  PUBLIC corral_rating corral_rules corral_serving)
