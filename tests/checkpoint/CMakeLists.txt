corral_test(checkpoint
  SOURCES broken_test.cpp inspect_test.cpp model_folder.cpp quantize_test.cpp real_model_test.cpp
          reference_test.cpp
  USES corral_checkpoint corral_engine_cpu corral_engine_harness corral_formats corral_tokenizer)
