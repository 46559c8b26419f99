corral_library(runtime GLUE SOURCES child.cpp job.cpp locks.cpp rounds.cpp workers.cpp PUBLIC corral_net)
