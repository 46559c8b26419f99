#include "app/api/filters.h"

#include <algorithm>
#include <map>

#include "app/api/routes.h"
#include "base/text.h"
#include "store/tags.h"

namespace corral::api {
namespace {

// By "METHOD /pattern". Probes and OpenAI's clients add parameters of their own, and filter
// nothing.
std::map<std::string, std::vector<std::string>> documented_parameters() {
  const Json document = openapi_document();
  std::map<std::string, std::vector<std::string>> by_route;
  for (const auto& [path, methods] : document.at("paths").items()) {
    if (path.starts_with("/v1/") || path == "/health" || path == "/metrics" ||
        path == "/openapi.json")
      continue;
    for (const auto& [method, operation] : methods.items()) {
      std::vector<std::string>& names = by_route[concat(method, " ", path)];
      for (const Json& listed : member(operation, "parameters")) {
        const auto reference = optional_string(listed, "$ref");
        const Json& parameter =
            reference ? document.at(Json::json_pointer(reference->substr(1))) : listed;
        if (parameter.at("in") == "query") names.push_back(parameter.at("name"));
      }
    }
  }
  return by_route;
}

Error unknown_parameter(const net::Request& request, const std::string& name,
                        const std::string& value, const std::vector<std::string>& known) {
  const std::string guess = did_you_mean(name, known);
  const bool may_be_tag = guess.empty() && !value.empty() && std::ranges::count(known, "tag") > 0;
  return invalid(concat(
      excerpt(request.path), " has no parameter ", in_quotes(name), guess, "; it takes ",
      known.empty() ? "none" : join(known, ", "), ".",
      may_be_tag ? concat(" To filter by a tag, send tag=", excerpt(name), ":", excerpt(value), ".")
                 : ""));
}

}  // namespace

void refuse_unknown_parameters(const net::Request& request, const std::vector<std::string>& known) {
  for (const auto& [name, value] : request.query_items) {
    if (name.empty() && value.empty()) continue;
    if (std::ranges::find(known, name) == known.end())
      throw unknown_parameter(request, name, value, known);
    if (name != "tag" && value != request.query.at(name)) {
      throw invalid(concat(name, " is given twice, with different values."));
    }
  }
}

void refuse_undocumented_parameters(const net::Router& router, const net::Request& request) {
  if (request.query.empty()) return;
  const net::Router::Entry* route = router.find(request);
  if (route == nullptr) return;
  static const auto kDocumented = documented_parameters();
  const auto found = kDocumented.find(concat(ascii_lower(route->method), " ", route->pattern));
  if (found != kDocumented.end()) refuse_unknown_parameters(request, found->second);
}

std::vector<std::string> tag_parameters(const net::Request& request) {
  std::vector<std::string> texts;
  for (const auto& [name, value] : request.query_items) {
    if (name == "tag" && !value.empty()) texts.push_back(value);
  }
  return texts;
}

net::Task<Tags> tag_filter(const net::Request& request, Viewer viewer, store::Database& database) {
  const Tags filter = parse_tag_filter(tag_parameters(request));
  if (filter.empty()) co_return filter;
  if (!viewer) throw unauthorized("Tags are not public; filtering by one takes a key.");
  if (viewer->role == Role::kApp)
    throw forbidden("Only an admin or a developer can filter by a tag.");
  co_await database.scan([&](store::Sql& sql) {
    if (!viewer->is_admin()) {
      if (store::has_tagged_vote(sql, viewer->name, filter)) return;
      throw forbidden(
          "A developer can filter only by tags that a rated battle of their own submissions has.");
    }
    for (const auto& [name, value] : filter) {
      if (!store::is_tag_name_used(sql, name)) {
        throw invalid(concat("No battle has a tag named ", in_quotes(name), "."));
      }
    }
  });
  co_return filter;
}

}  // namespace corral::api
