#include "fleet/runtime/kubernetes/kube_api.h"

#include <boost/asio/this_coro.hpp>

#include "base/files.h"
#include "base/net/url.h"
#include "base/text.h"

namespace corral::runtime {

net::Task<Json> KubeApi::apply(KubeKind kind, Json object) {
  object["apiVersion"] = kind.api_version;
  object["kind"] = kind.kind;
  net::Call call{.method = "PATCH", .body = dump_json(object)};
  call.headers["Content-Type"] = "application/apply-patch+yaml";
  const std::string tail =
      "/" + required_string(object.at("metadata"), "name") + "?fieldManager=corral&force=true";
  co_return parse_json((co_await send(kind, tail, call, false)).body, "Kubernetes' answer");
}

net::Task<Json> KubeApi::list(KubeKind kind, std::string label_selector,
                              std::string field_selector) {
  const std::string query = concat("?labelSelector=", net::url_encode(label_selector),
                                   "&fieldSelector=", net::url_encode(field_selector));
  const net::Reply reply = co_await send(kind, query, {}, false);
  co_return parse_json(reply.body, "Kubernetes' answer", kAnyNumberOfValues).at("items");
}

net::Task<> KubeApi::remove(KubeKind kind, std::string name) {
  const net::Call call{.method = "DELETE"};
  co_await send(kind, "/" + name + "?propagationPolicy=Foreground", call, true);
}

net::Task<std::string> KubeApi::pod_log(std::string name, std::string query) {
  const net::Reply reply = co_await send(kPod, "/" + name + "/log" + query, {}, true);
  co_return reply.ok() ? reply.body : "";
}

net::Task<net::Reply> KubeApi::send(KubeKind kind, std::string tail, net::Call call,
                                    bool may_be_absent) {
  co_await renew_credentials();
  const std::string_view group = kind.api_version;
  call.url = concat(access_.server, group == "v1" ? "/api/" : "/apis/", group, "/namespaces/",
                    access_.name_space, "/", kind.plural, tail);
  call.bearer = access_.token;
  call.certificates = access_.certificates;
  call.is_direct = !access_.token_file.empty();
  net::Reply reply = co_await client_.send(std::move(call));
  if (reply.ok() || (may_be_absent && (reply.status == 404 || reply.status == 400)))
    co_return reply;
  if (reply.status == 401) since_renewed_.reset();
  const std::string complaint = reply.complaint();
  // A field that the schema lacks is answered with 500, though it can never pass.
  const bool may_pass = (reply.status >= 500 && complaint.find("typed patch") == complaint.npos) ||
                        reply.status == 429 || reply.status == 409 || reply.status == 401;
  throw Error(may_pass ? ErrorKind::kUnavailable : ErrorKind::kInvalid,
              concat("Kubernetes answered ", reply.status, " for ", kind.plural, ": ", complaint));
}

net::Task<> KubeApi::renew_credentials() {
  constexpr double kRenewEveryS = 60;
  if (since_renewed_ && since_renewed_->seconds() < kRenewEveryS) co_return;
  if (!access_.token_file.empty()) access_.token = trim(read_file(access_.token_file));
  if (access_.plugin) {
    net::Process plugin(co_await boost::asio::this_coro::executor, *access_.plugin);
    co_await plugin.send_input("");
    std::string output;
    while (const auto line = co_await plugin.read_line()) output += *line + "\n";
    const std::string end = co_await plugin.wait();
    // Its warnings come in the same stream, before the credential.
    const Json credential =
        parse_json_or_null(output.substr(std::min(output.find('{'), output.size())));
    if (!credential.contains("status")) {
      throw unavailable(concat(access_.plugin->program.filename().string(), " ", end,
                               " and gave no credential for Kubernetes."));
    }
    const Json& status = credential["status"];
    access_.token = status.value("token", "");
    access_.certificates.client =
        status.value("clientCertificateData", access_.certificates.client);
    access_.certificates.client_key =
        status.value("clientKeyData", access_.certificates.client_key);
  }
  since_renewed_.emplace();
}

}  // namespace corral::runtime
