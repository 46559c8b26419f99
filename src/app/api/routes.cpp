#include "app/api/routes.h"

#include "base/system.h"
#include "base/text.h"

namespace corral::api {

extern const char* const kOpenApiText;  // docs/openapi.json, embedded by CMakeLists.txt

namespace {

net::Task<net::Response> health(const net::Request& /*request*/) {
  co_return net::json_response({{"status", "ok"}, {"version", version()}});
}

net::Task<net::Response> openapi(const net::Request& request, auth::Rates& rates) {
  rates.count_request(request, std::nullopt);
  co_return co_await net::blocking([] {
    static const net::Response made_once = net::json_response(openapi_document());
    return made_once;
  });
}

}  // namespace

Json openapi_document() {
  Json document = parse_json(kOpenApiText, "openapi.json");
  document["info"]["version"] = version();
  return document;
}

void add_service_routes(net::Router& router, auth::Rates& rates) {
  router.add("GET", "/health", health);
  router.add("GET", "/openapi.json", bound(openapi, rates));
}

bool query_flag(const net::Request& request, const std::string& name) {
  const std::string flag = ascii_lower(net::lookup(request.query, name));
  if (!flag.empty() && flag != "true" && flag != "false") {
    throw invalid(name + " must be True or False.");
  }
  return flag == "true";
}

std::int64_t query_count(const net::Request& request, const std::string& name) {
  const std::string text = net::lookup(request.query, name);
  const std::int64_t count = text.empty() ? 0 : parse_number<std::int64_t>(text).value_or(-1);
  if (count < 0) throw invalid(name + " must be a whole number, 0 or more.");
  return count;
}

}  // namespace corral::api
