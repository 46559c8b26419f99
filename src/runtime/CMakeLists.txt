corral_library(runtime GLUE SOURCES child.cpp job.cpp workers.cpp PUBLIC corral_net)
