#pragma once

#include <string>

#include "base/json.h"

namespace corral::cli {

// A blocking client of a Corral server. A refusal is thrown as the server's own Error.
class ApiClient {
 public:
  ApiClient(std::string url, std::string key) : url_(std::move(url)), key_(std::move(key)) {}

  // For the server at CORRAL_URL, or this machine's default port, with CORRAL_KEY.
  static ApiClient from_environment();

  Json call(const std::string& method, const std::string& path, const Json& body = {}) const;
  [[nodiscard]] Json get(const std::string& path) const { return call("GET", path); }
  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  std::string url_;
  std::string key_;
};

// "/models/ID"
std::string model_path(const std::string& id);

// For one path segment or query value.
std::string escaped(const std::string& text);

}  // namespace corral::cli
