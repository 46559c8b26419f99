corral_test(net SOURCES net_test.cpp USES corral_net)
