corral_library(artifacts GLUE
  SOURCES download.cpp folder_store.cpp hub.cpp origin.cpp
  PUBLIC corral_domain corral_net
  PRIVATE corral_checkpoint)
