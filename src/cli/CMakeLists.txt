corral_library(cli_core SOURCES command.cpp table.cpp PUBLIC corral_base PRIVATE CLI11::CLI11)
target_compile_options(corral_cli_core PRIVATE -O0)  # runs once, and CLI11 is slow to optimise

find_package(ICU REQUIRED COMPONENTS uc)
corral_library(cli_text_file SOURCES text_file.cpp PUBLIC corral_base PRIVATE ICU::uc)

find_package(tomlplusplus CONFIG REQUIRED)
corral_library(cli_submission_file
  SOURCES chaiverse_page.cpp submission_file.cpp
  PUBLIC corral_base
  PRIVATE corral_cli_text_file tomlplusplus::tomlplusplus)

corral_library(cli_rate
  SOURCES csv.cpp rate_command.cpp vote_file.cpp vote_tally.cpp
  PUBLIC corral_cli_core corral_rating
  PRIVATE corral_cli_text_file)

corral_library(cli_quantize
  SOURCES quantize_command.cpp
  PUBLIC corral_cli_core
  PRIVATE corral_checkpoint)

corral_library(cli_worker SOURCES worker_command.cpp PUBLIC corral_cli_core PRIVATE corral_worker)

add_executable(corral main.cpp)
# The linker keeps the first copy of each template, so unoptimised code goes last.
target_link_libraries(corral PRIVATE corral_cli_rate corral_cli_quantize corral_cli_worker
  corral_cli_core)
set_target_properties(corral PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
