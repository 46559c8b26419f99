corral_test(auth SOURCES rate_limit_test.cpp USES corral_auth)
