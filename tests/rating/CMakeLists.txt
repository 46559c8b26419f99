corral_test(rating SOURCES ratings_test.cpp simulation_test.cpp style_test.cpp USES corral_rating)
