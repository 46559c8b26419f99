find_package(ICU REQUIRED COMPONENTS uc)
corral_library(formats
  SOURCES csv.cpp record_file.cpp text_file.cpp
  PUBLIC corral_base
  PRIVATE ICU::uc)

corral_library(formats_votes
  SOURCES time_cell.cpp vote_file.cpp vote_layout.cpp vote_rows.cpp
  PUBLIC corral_formats corral_rating
  PRIVATE corral_domain)

corral_library(formats_history GLUE
  SOURCES history_file.cpp
  PUBLIC corral_formats_votes corral_imports)

corral_library(formats_examples GLUE
  SOURCES conversation_file.cpp example_files.cpp example_record.cpp message_lists.cpp
  PUBLIC corral_formats corral_training)

find_package(tomlplusplus CONFIG REQUIRED)
corral_library(formats_submission GLUE
  SOURCES chaiverse_page.cpp submission_file.cpp toml_file.cpp
  PUBLIC corral_formats
  PRIVATE corral_chat tomlplusplus::tomlplusplus)
