corral_test(store SOURCES store_test.cpp USES corral_store)
