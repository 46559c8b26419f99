corral_library(promotion GLUE PUBLIC corral_experiments)
