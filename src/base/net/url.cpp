#include "base/net/url.h"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

namespace corral::net {

bool Url::is_loopback() const {
  if (host == "localhost" || host == "[::1]") return true;
  return host.starts_with("127.") && boost::urls::parse_ipv4_address(host).has_value();
}

std::optional<Url> parse_url(std::string_view text) {
  const auto parsed = boost::urls::parse_uri(text);
  if (!parsed) return std::nullopt;
  boost::urls::url url(*parsed);
  url.normalize();
  const bool secure = url.scheme() == "https";
  if ((!secure && url.scheme() != "http") || url.encoded_host().empty()) return std::nullopt;
  // Normalizing leaves "..%2F", which a server may decode and then follow out of an allowed path.
  if ((url.path() + "/").find("/../") != std::string::npos) return std::nullopt;
  if (url.port() == (secure ? "443" : "80")) url.remove_port();
  return Url{.scheme = url.scheme(),
             .host = std::string(url.encoded_host()),
             .authority = std::string(url.encoded_host_and_port()),
             .path = url.path(),
             .has_extras = url.has_userinfo() || url.has_query() || url.has_fragment()};
}

std::string url_host(const std::string& host) {
  return host.find(':') == host.npos ? host : "[" + host + "]";
}

bool parse_target(std::string_view target, Request& request) {
  const auto parsed = boost::urls::parse_origin_form(target);
  if (!parsed) return false;
  request.path = parsed->path();
  for (const auto& param : parsed->params()) {
    request.query[param.key] = param.value;
    request.query_items.emplace_back(param.key, param.value);
  }
  return true;
}

std::string url_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace corral::net
