corral_library(cli_core SOURCES command.cpp table.cpp PUBLIC corral_base PRIVATE CLI11::CLI11)
target_compile_options(corral_cli_core PRIVATE -O0)  # runs once, and CLI11 is slow to optimise

add_executable(corral main.cpp)
target_link_libraries(corral PRIVATE corral_cli_core)
set_target_properties(corral PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
