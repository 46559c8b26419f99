corral_test(imports USES corral_imports)
