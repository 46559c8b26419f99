corral_library(base
  SOURCES clock.cpp files.cpp hash.cpp json.cpp json_reader.cpp log.cpp system.cpp text.cpp
  PUBLIC nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE OpenSSL::Crypto PkgConfig::utf8proc spdlog::spdlog)
target_compile_definitions(corral_base PRIVATE CORRAL_VERSION="${PROJECT_VERSION}")
