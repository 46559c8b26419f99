corral_library(cli_core GLUE
  SOURCES command.cpp json_output.cpp table.cpp terminal.cpp
  PUBLIC corral_base
  PRIVATE CLI11::CLI11 PkgConfig::utf8proc)

corral_library(cli_rate
  SOURCES rate_command.cpp rate_options.cpp simulate_command.cpp
  PUBLIC corral_cli_core corral_formats_votes
  PRIVATE corral_domain corral_rules)

corral_library(cli_engine GLUE
  SOURCES model_folder.cpp quantize_command.cpp train_command.cpp worker_command.cpp
          export_command.cpp vllm_folder.cpp vllm_recipe.cpp
  PUBLIC corral_cli_core
  PRIVATE corral_artifacts corral_checkpoint corral_cli_client corral_engine_cuda
          corral_formats_examples corral_formats_submission corral_worker)

corral_library(cli_client GLUE
  SOURCES admin_commands.cpp api_client.cpp chat_command.cpp decision_commands.cpp demo.cpp
          compare_command.cpp comparison_text.cpp
          import_command.cpp lifecycle_commands.cpp submit_command.cpp view_commands.cpp wait.cpp
          blend_command.cpp competition_commands.cpp completion.cpp judge_check_command.cpp
          event_commands.cpp sweep.cpp submission_body.cpp replay_client.cpp replay_command.cpp
          experiment_commands.cpp submission_names.cpp
  PUBLIC corral_cli_core
  PRIVATE corral_formats corral_formats_examples corral_formats_submission corral_domain
          corral_net corral_platforms corral_rating)

corral_library(cli_server GLUE
  SOURCES backing.cpp backup.cpp safety_files.cpp server.cpp server_commands.cpp
  PUBLIC corral_cli_core
  PRIVATE corral_cli_client corral_formats_submission corral_web)

add_executable(corral main.cpp)
target_link_libraries(corral
  PRIVATE corral_cli_client corral_cli_engine corral_cli_rate corral_cli_server)
set_target_properties(corral PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
