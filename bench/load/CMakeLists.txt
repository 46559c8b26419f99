add_executable(load_generator endpoint.cpp main.cpp visitors.cpp wire.cpp)
target_link_libraries(load_generator PRIVATE corral_net)
set_target_properties(load_generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
