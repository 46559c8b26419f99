corral_library(replay GLUE PUBLIC corral_pipeline corral_rating)
