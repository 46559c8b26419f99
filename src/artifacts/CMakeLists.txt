find_package(pugixml CONFIG REQUIRED)
corral_library(artifacts GLUE
  SOURCES bucket.cpp catalog.cpp download.cpp folder_store.cpp hub.cpp origin.cpp s3_access.cpp
          fence.cpp gguf_files.cpp manifest.cpp transfer.cpp
  PUBLIC corral_domain corral_net
  PRIVATE corral_checkpoint pugixml::pugixml)
