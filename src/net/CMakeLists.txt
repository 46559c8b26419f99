corral_library(net
  SOURCES async.cpp client.cpp clients.cpp connection.cpp http.cpp process.cpp router.cpp
          server.cpp url.cpp
  PUBLIC corral_base Boost::headers
  PRIVATE Boost::process Boost::url CURL::libcurl)
