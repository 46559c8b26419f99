#include "web/render.h"

#include <inja/inja.hpp>
#include <map>

#include "web/assets.h"

namespace corral::web {
namespace {

class Templates {
 public:
  Templates() {
    environment_.set_html_autoescape(true);
    environment_.set_search_included_templates_in_files(false);
    environment_.include_template("layout", environment_.parse(asset("layout.html")));
  }

  std::string render(const std::string& name, const Json& data) {
    if (!parsed_.contains(name)) parsed_.emplace(name, environment_.parse(asset(name + ".html")));
    return environment_.render(parsed_.at(name), data);
  }

 private:
  inja::Environment environment_;
  std::map<std::string, inja::Template> parsed_;
};

}  // namespace

net::Response render_page(const std::string& name, const Json& data, int status) {
  static Templates templates;
  return {.status = status,
          .content_type = "text/html; charset=utf-8",
          .headers = {{"Content-Security-Policy",
                       "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"},
                      {"Cache-Control", "no-store"}},
          .body = templates.render(name, data)};
}

}  // namespace corral::web
