corral_test(formats
  SOURCES example_files_test.cpp submission_file_test.cpp vote_file_test.cpp
  USES corral_chat corral_formats_examples corral_formats_submission corral_formats_votes)
