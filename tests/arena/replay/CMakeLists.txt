corral_test(replay USES corral_replay)
