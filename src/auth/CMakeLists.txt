corral_library(auth GLUE SOURCES keys.cpp vault.cpp PUBLIC corral_store PRIVATE PkgConfig::sodium)
