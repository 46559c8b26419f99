corral_library(auth GLUE
  SOURCES keys.cpp rate_limit.cpp vault.cpp
  PUBLIC corral_store
  PRIVATE PkgConfig::sodium)
