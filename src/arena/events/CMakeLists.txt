corral_library(events GLUE PUBLIC corral_store)
