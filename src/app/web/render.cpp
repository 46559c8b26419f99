#include "app/web/render.h"

#include <inja/inja.hpp>
#include <map>
#include <mutex>

#include "app/web/assets.h"
#include "base/net/url.h"
#include "base/text.h"
#include "domain/cost.h"

namespace corral::web {
namespace {

constexpr const char* kNothing = "–";

Json in_places(inja::Arguments& given) {
  return given[0]->is_null() ? kNothing : fixed(*given[0], *given[1]);
}

Json as_percent(inja::Arguments& given) {
  return given[0]->is_null() ? kNothing : percent(*given[0], *given[1]);
}

Json in_thousands(inja::Arguments& given) {
  if (given[0]->is_null()) return kNothing;
  std::string digits = fixed(*given[0], 0);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

Json as_money(inja::Arguments& given) { return given[0]->is_null() ? kNothing : money(*given[0]); }

Json to_the_minute(inja::Arguments& given) {
  return given[0]->get<std::string>().substr(0, 16).replace(10, 1, " ");
}

Json to_the_day(inja::Arguments& given) { return given[0]->get<std::string>().substr(0, 10); }

Json query_link(inja::Arguments& given) {
  Json query = *given[0];
  query.erase("page");
  for (std::size_t i = 1; i + 1 < given.size(); i += 2) {
    query[given[i]->get<std::string>()] = given[i + 1]->is_primitive() && !given[i + 1]->is_string()
                                              ? Json(dump_json(*given[i + 1]))
                                              : *given[i + 1];
  }
  std::vector<std::string> parts;
  for (const auto& item : query.items()) {
    // A string is a range of itself alone.
    for (const Json& one : item.value()) {
      const std::string value = one;
      if (!value.empty())
        parts.push_back(net::url_encode(item.key()) + "=" + net::url_encode(value));
    }
  }
  return "?" + join(parts, "&");
}

class Templates {
 public:
  Templates() {
    environment_.set_html_autoescape(true);
    environment_.set_search_included_templates_in_files(false);
    environment_.set_include_callback([this](const auto& /*from*/, const std::string& name) {
      return environment_.parse(
          asset(name.ends_with(".css") ? "static/" + name : "parts/" + name + ".html"));
    });
    environment_.add_callback("fixed", 2, in_places);
    environment_.add_callback("percent", 2, as_percent);
    environment_.add_callback("grouped", 1, in_thousands);
    environment_.add_callback("money", 1, as_money);
    environment_.add_callback("minute", 1, to_the_minute);
    environment_.add_callback("day", 1, to_the_day);
    environment_.add_callback("json", 1,
                              [](inja::Arguments& given) { return Json(dump_json(*given[0])); });
    environment_.add_callback("link", query_link);
  }

  std::string render(const std::string& name, const Json& data) {
    const std::lock_guard lock(mutex_);
    if (!parsed_.contains(name)) {
      parsed_.emplace(name, environment_.parse(asset("pages/" + name + ".html")));
    }
    return environment_.render(parsed_.at(name), data);
  }

 private:
  std::mutex mutex_;
  inja::Environment environment_;
  std::map<std::string, inja::Template> parsed_;
};

}  // namespace

std::string render_page(const std::string& name, const Json& data) {
  static Templates templates;
  return templates.render(name, data);
}

}  // namespace corral::web
