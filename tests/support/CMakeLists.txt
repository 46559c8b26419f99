corral_library(support SOURCES support.cpp PUBLIC corral_base GTest::gtest)
target_compile_options(corral_support PRIVATE -O0)
target_compile_definitions(corral_support PRIVATE CORRAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
