// HTTP messages as handlers see them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "base/net/async.h"

namespace corral::net {

// Names are lower-case in a message that was received.
using Headers = std::map<std::string, std::string, std::less<>>;

// The value under that name, or "".
std::string lookup(const Headers& fields, std::string_view name);

struct Request {
  std::string method;
  std::string path;                                              // percent-decoded
  Headers query;                                                 // the last value of each name
  std::vector<std::pair<std::string, std::string>> query_items;  // all of them, in order
  Headers headers;
  Headers params;  // what the route's {names} matched
  std::string body;
  std::string peer;  // the IP address at the other end of the connection

  // The body, which must be a JSON object. By default it is small enough to parse on the loop.
  [[nodiscard]] Json json(std::size_t max_values = 100'000) const;
  // The key in `Authorization: Bearer KEY`, or "".
  [[nodiscard]] std::string bearer() const;
  [[nodiscard]] std::string cookie(std::string_view name) const;
};

// Sends one chunk of a streamed body; throws when the client has gone.
using ChunkWriter = std::function<Task<>(std::string)>;

struct Response {
  int status = 200;
  std::string content_type = "application/json";
  Headers headers;
  std::string body;
  // If set, it writes the body, and outlives its task. An Error before any chunk becomes the reply.
  std::function<Task<>(ChunkWriter)> stream;
};

Response json_response(const Json& body, int status = 200);

// `{"detail": ...}`, or OpenAI's shape for a path under /v1.
Response error_response(std::string_view path, int status, const std::string& message);
Response error_response(std::string_view path, const Error& error);

int http_status(ErrorKind kind);
ErrorKind error_kind(int http_status);

// A handler is cancelled when its client goes away. An Error that it throws becomes the reply.
using Handler = std::function<Task<Response>(Request&)>;

}  // namespace corral::net
