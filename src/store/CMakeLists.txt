pkg_check_modules(postgres REQUIRED IMPORTED_TARGET libpq)
corral_library(store GLUE
  SOURCES battles.cpp competitions.cpp copy.cpp counts.cpp database.cpp erasure.cpp evaluations.cpp
          facts.cpp feedback.cpp keys.cpp lease.cpp migrations.cpp postgres.cpp promotions.cpp
          results.cpp sql.cpp sqlite.cpp submissions.cpp transcripts.cpp votes.cpp
  PUBLIC corral_domain corral_net
  PRIVATE PkgConfig::postgres PkgConfig::sqlite)
