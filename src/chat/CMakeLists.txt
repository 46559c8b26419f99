corral_library(chat
  SOURCES formatter.cpp presets.cpp prompt.cpp reply.cpp template.cpp
  PUBLIC corral_base)
