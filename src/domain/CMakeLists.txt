corral_library(domain GLUE
  SOURCES conversation.cpp fields.cpp generation.cpp id.cpp request.cpp settings.cpp source.cpp
          status.cpp submission.cpp time.cpp
  PUBLIC corral_base corral_chat)
