corral_library(tokenizer
  SOURCES added_tokens.cpp allowance.cpp bpe.cpp byte_level.cpp component.cpp decoder.cpp
          normalizer.cpp pattern.cpp pattern_syntax.cpp post_processor.cpp pre_tokenizer.cpp
          settings.cpp tokenizer.cpp unicode.cpp
  PUBLIC corral_base
  PRIVATE PkgConfig::oniguruma PkgConfig::utf8proc)
