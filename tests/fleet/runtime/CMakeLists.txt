corral_test(runtime USES corral_runtime)
