corral_library(imports GLUE PUBLIC corral_leaderboard)
