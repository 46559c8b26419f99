corral_test(events USES corral_events)
