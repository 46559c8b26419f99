#include "app/web/pages.h"

#include "app/api/filters.h"
#include "app/api/routes.h"
#include "app/web/assets.h"
#include "app/web/compare_page.h"
#include "app/web/page_filters.h"
#include "app/web/render.h"
#include "app/web/visit.h"
#include "base/hash.h"

namespace corral::web {
namespace {

using Page = std::function<net::Task<Json>(const Visit&)>;

constexpr const char* kSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

net::Task<net::Response> framed(const Visit& visit, const auth::Access& access, std::string name,
                                Json data, int status) {
  data["page"] = name;
  data["query"] = visit.request.query;
  data["query"].erase("tag");
  if (const auto tags = api::tag_parameters(visit.request); !tags.empty())
    data["query"]["tag"] = tags;
  data["csrf_token"] = visit.viewer ? access.csrf_token(visit.request) : "";
  data["viewer"] = nullptr;
  if (visit.viewer) {
    data["viewer"] = {{"name", visit.viewer->name}, {"role", name_of(visit.viewer->role)}};
  }
  net::Response response{.status = status, .content_type = "text/html; charset=utf-8"};
  response.headers["Content-Security-Policy"] = kSecurityPolicy;
  response.headers["Referrer-Policy"] = "same-origin";
  response.body = co_await net::blocking([&] { return render_page(name, data); });
  co_return response;
}

net::Task<net::Response> show(Visit visit, const auth::Access& access, std::string name,
                              Page page) {
  Json data;
  int status = 200;
  std::string retry_after;
  try {
    visit.viewer = co_await access.viewer_of(visit.request);
    check_filters(name, visit);
    data = co_await page(visit);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
    status = net::http_status(error.kind());
    retry_after =
        net::lookup(net::error_response(visit.request.path, error).headers, "Retry-After");
    name = status == 401 ? "sign-in" : "error";
    data = {{"title", status == 401 ? "Sign in" : "Not shown"},
            {"message", error.what()},
            {"status", status}};
  }
  net::Response response = co_await framed(visit, access, name, std::move(data), status);
  if (!retry_after.empty()) response.headers["Retry-After"] = retry_after;
  if (name == "battle" && !access.cookie_voter(visit.request)) {
    response.headers["Set-Cookie"] = access.new_voter_cookie(visit.request);
  }
  co_return response;
}

net::Task<net::Response> answer_script(Visit visit, const auth::Access& access, Page route) {
  visit.viewer = co_await access.viewer_of(visit.request);
  co_return net::json_response(co_await route(visit));
}

template <bool kAsFile>
net::Task<net::Response> send_report(Visit visit, const auth::Access& access) {
  visit.viewer = co_await access.viewer_of(visit.request);
  check_filters("compare", visit);
  const Json report = co_await comparison_report(visit);
  if (!kAsFile) co_return net::json_response(report);
  net::Response response{.content_type = "text/html; charset=utf-8", .body = report["html"]};
  response.headers["Content-Security-Policy"] = kSecurityPolicy;
  response.headers["Content-Disposition"] = R"(attachment; filename="comparison.html")";
  co_return response;
}

net::Task<Json> sign_in_page(const Visit& /*visit*/) {
  co_return Json{{"title", "Sign in"}, {"message", ""}};
}

net::Task<Json> missing_page(const Visit& visit) {
  throw not_found("There is no page at " + visit.request.path + ".");
}

// The key is in the Authorization header; with none, this signs out.
net::Task<net::Response> set_session(const net::Request& request, const auth::Access& access) {
  const std::string cookie = co_await access.replace_session(request);
  net::Response response = net::json_response(Json::object());
  response.headers["Set-Cookie"] = cookie;
  co_return response;
}

net::Task<net::Response> static_file(const net::Request& request) {
  static const net::Headers types{{".css", "text/css; charset=utf-8"},
                                  {".js", "text/javascript; charset=utf-8"},
                                  {".svg", "image/svg+xml"}};
  const std::string& name = request.params.at("name");
  const std::string_view text = asset("static/" + name);
  if (text.empty()) throw not_found("There is no file " + name + ".");
  const std::string tag = '"' + sha256(text).substr(0, 16) + '"';
  net::Response response{.content_type = types.at(fs::path(name).extension().string())};
  response.headers["ETag"] = tag;
  response.headers["Cache-Control"] = "no-cache";
  if (net::lookup(request.headers, "if-none-match") == tag) {
    response.status = 304;
  } else {
    response.body = text;
  }
  co_return response;
}

}  // namespace

void add_pages(net::Router& router, const auth::Access& access, const Settings& settings,
               const api::Directory& directory, const api::Details& details,
               arena::Insights& insights, store::Database& database, auth::Keys& keys,
               artifacts::Catalog& catalog, serving::Replier& replier) {
  const auto visit = [&](const net::Request& request) {
    return Visit{settings, directory, details, insights, request};
  };
  const auto with = [](auto page, auto&... parts) -> Page {
    return [page, &parts...](const Visit& one) { return page(one, parts...); };
  };
  const auto add = [&](const char* path, const char* name, const Page& page) {
    router.add("GET", path, [&access, visit, name, page](const net::Request& request) {
      return show(visit(request), access, name, page);
    });
  };
  const auto add_for_script = [&](const char* method, const char* path, const Page& route) {
    router.add(method, path, [&access, visit, route](const net::Request& request) {
      return answer_script(visit(request), access, route);
    });
  };
  for (const char* path : {"/", "/ui", "/ui/battle"})
    add(path, "battle", with(battle_page, access));
  add("/ui/overview", "overview", with(overview_page, database));
  add("/ui/leaderboard", "leaderboard", leaderboard_page);
  add("/ui/submissions", "submissions", submissions_page);
  add("/ui/submissions/{id}", "submission", with(submission_page, database));
  add("/ui/submissions/{id}/battles", "battles", with(battles_page, database));
  add("/ui/compare", "compare", compare_page);
  add("/ui/competitions", "competitions", with(competitions_page, database));
  add("/ui/competitions/{id}", "competition", with(competition_page, database));
  add("/ui/experiments", "experiments", with(experiments_page, database));
  add("/ui/experiments/{id}", "experiment", with(experiment_page, database));
  add("/ui/replays", "replays", with(replays_page, database));
  add("/ui/replays/new", "new-replay", with(new_replay_page, database));
  add("/ui/replays/{id}", "replay", with(replay_page, database));
  add("/ui/events", "events", events_page);
  add("/ui/submit", "submit", submit_page);
  add("/ui/blend", "blend", blend_page);
  add("/ui/imports", "imports", with(imports_page, database));
  add("/ui/keys", "keys", with(keys_page, keys));
  add("/ui/sign-in", "sign-in", sign_in_page);
  add_for_script("GET", "/ui/submissions/{id}/log", submission_log);
  add_for_script("POST", "/ui/preview", with(prompt_preview, access, catalog, replier));
  for (const auto& [path, send] : {std::pair("/ui/compare/report.html", &send_report<true>),
                                   std::pair("/ui/compare/report.json", &send_report<false>)}) {
    router.add("GET", path, [&access, visit, send](const net::Request& request) {
      return send(visit(request), access);
    });
  }
  router.add("POST", "/ui/session", api::bound(set_session, access));
  router.add("GET", "/ui/static/{name}", static_file);
  add("/ui/{unknown}", "error", missing_page);
}

}  // namespace corral::web
