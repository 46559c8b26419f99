corral_library(checkpoint
  PUBLIC corral_base corral_engine
  PRIVATE corral_engine_cpu corral_engine_cuda)

# Each file in families/ defines a function with its own name, so a new family edits no list.
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/families families/*.cpp)
list(TRANSFORM families REPLACE "\\.cpp$" "")
list(JOIN families "();\nstd::vector<Family> " declarations)
list(JOIN families ", " functions)
file(CONFIGURE OUTPUT generated/family_files.h @ONLY CONTENT [[
#pragma once
namespace corral::checkpoint::families {
std::vector<Family> @declarations@();
inline constexpr std::array kFiles = {@functions@};
}
]])
target_include_directories(corral_checkpoint SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
