corral_test(domain SOURCES domain_test.cpp USES corral_domain)
