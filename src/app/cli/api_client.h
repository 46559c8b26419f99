#pragma once

#include <functional>
#include <string>

#include "app/cli/command.h"
#include "base/json.h"
#include "base/net/url.h"

namespace corral::cli {

// A blocking client of a Corral server. A refusal is thrown as the server's own Error.
class ApiClient {
 public:
  ApiClient(std::string url, std::string key) : url_(std::move(url)), key_(std::move(key)) {}

  // For the server at CORRAL_URL, or this machine's default port, with CORRAL_KEY.
  static ApiClient from_environment();

  Json call(const std::string& method, const std::string& path, const Json& body = {}) const;
  [[nodiscard]] Json get(const std::string& path) const { return call("GET", path); }
  // It bears `patience_s` of silence from the server, so that a restart does not end a wait.
  [[nodiscard]] Json get_patiently(const std::string& path, double patience_s = 60) const;
  // Walks the pages of GET /`collection`, until they end or `take` returns false. `filters` are
  // "&NAME=VALUE" for each.
  void for_each(const std::string& collection, const std::function<bool(const Json&)>& take,
                const std::string& filters = "") const;
  [[nodiscard]] const std::string& url() const { return url_; }

  double timeout_s = 600;

 private:
  std::string url_;
  std::string key_;
};

// "&tag=..." for each --tag.
std::string tag_query(const Arguments& arguments);

// "/models/ID"
std::string model_path(const std::string& id);

}  // namespace corral::cli
