# Apart, since the fuzzers do not link GoogleTest.
corral_library(temp_dir SOURCES temp_dir.cpp PUBLIC corral_base)

corral_library(support SOURCES support.cpp PUBLIC corral_base corral_temp_dir GTest::gtest)
target_compile_options(corral_support PRIVATE -O0)
target_compile_definitions(corral_support PRIVATE CORRAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
