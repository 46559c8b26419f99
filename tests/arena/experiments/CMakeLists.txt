corral_test(experiments USES corral_experiments)
# The simulations draw many millions of users.
target_compile_options(experiments_test PRIVATE -O1)
