corral_test(evaluation SOURCES evaluation_test.cpp USES corral_evaluation)
