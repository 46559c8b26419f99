corral_library(store GLUE
  SOURCES battles.cpp database.cpp keys.cpp migrations.cpp sqlite.cpp submissions.cpp
  PUBLIC corral_domain corral_net
  PRIVATE PkgConfig::sqlite)
