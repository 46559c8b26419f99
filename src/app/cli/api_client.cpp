#include "app/cli/api_client.h"

#include <thread>

#include "app/cli/json_output.h"
#include "base/clock.h"
#include "base/net/client.h"
#include "base/system.h"
#include "base/text.h"
#include "domain/settings.h"
#include "domain/tags.h"

namespace corral::cli {

ApiClient ApiClient::from_environment() {
  std::string url = env("CORRAL_URL").value_or(concat("http://127.0.0.1:", Settings().server.port));
  if (url.ends_with('/')) url.pop_back();
  if (!net::parse_url(url)) throw invalid("CORRAL_URL must start with http:// or https://.");
  return {url, std::string(trim(env("CORRAL_KEY").value_or("")))};
}

Json ApiClient::call(const std::string& method, const std::string& path, const Json& body) const {
  const net::Call request{.method = method,
                          .url = url_ + path,
                          .bearer = key_,
                          .body = body.is_null() ? "" : dump_json(body),
                          .timeout_s = timeout_s};
  net::Reply reply;
  try {
    net::run([&](net::Executor executor) -> net::Task<> {
      net::Client client(executor);
      reply = co_await client.send(request);
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnavailable) throw;
    throw unavailable(concat(error.what(), " Start `corral serve`, or set CORRAL_URL."));
  }
  if (reply.status == 401 && key_.empty()) throw unauthorized("Set CORRAL_KEY to your key.");
  if (!reply.ok()) throw Error(net::error_kind(reply.status), reply.complaint());
  return parse_json(reply.body, "The answer from " + url_, kAnyNumberOfValues);
}

Json ApiClient::get_patiently(const std::string& path, double patience_s) const {
  for (const Stopwatch silence;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    try {
      return get(path);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable || silence.seconds() >= patience_s) throw;
    }
  }
}

void ApiClient::for_each(const std::string& collection,
                         const std::function<bool(const Json&)>& take,
                         const std::string& filters) const {
  for (std::string path = concat("/", collection, "?after=");;) {
    const Json page = get(path + filters);
    for (const Json& item : page.at(collection)) {
      if (!take(item)) return;
    }
    if (page.at("next_after").is_null()) return;
    path = concat("/", collection, "?after=", net::url_encode(cell(page["next_after"])));
  }
}

std::string tag_query(const Arguments& arguments) {
  std::string query;
  for (const std::string& tag : tag_texts(parse_tag_filter(arguments.all("--tag"))))
    query += "&tag=" + net::url_encode(tag);
  return query;
}

std::string model_path(const std::string& id) { return "/models/" + net::url_encode(id); }

}  // namespace corral::cli
