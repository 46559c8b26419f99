file(READ ${corral_root}/docs/openapi.json openapi)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${corral_root}/docs/openapi.json)
set(openapi_sources ${CMAKE_CURRENT_BINARY_DIR}/openapi_text.cpp)
file(CONFIGURE OUTPUT ${openapi_sources} @ONLY CONTENT
  [[namespace corral::api { extern const char* const kOpenApiText = R"json(@openapi@)json"; }]])
set_source_files_properties(${openapi_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

corral_library(api GLUE
  PUBLIC corral_auth corral_battles corral_events corral_experiments corral_imports
         corral_promotion corral_replay corral_safety
  PRIVATE corral_formats_examples corral_formats_history PkgConfig::prometheus)
target_sources(corral_api PRIVATE ${openapi_sources})
