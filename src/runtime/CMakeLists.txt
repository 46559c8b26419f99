corral_library(runtime GLUE SOURCES child.cpp job.cpp rounds.cpp workers.cpp PUBLIC corral_net)
