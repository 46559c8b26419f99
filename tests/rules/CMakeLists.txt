corral_test(rules
  SOURCES comparison_test.cpp matchmaker_test.cpp retirement_test.cpp simulation_test.cpp
  USES corral_rules)
