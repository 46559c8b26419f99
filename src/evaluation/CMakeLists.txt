corral_library(evaluation GLUE SOURCES stress_check.cpp PUBLIC corral_domain corral_net)
