corral_test(base SOURCES base_test.cpp USES corral_base)
