#include "app/auth/access.h"

#include "base/hash.h"
#include "base/text.h"

namespace corral::auth {
namespace {

constexpr std::string_view kSignInCookie = "corral_key";
constexpr std::string_view kVoterCookie = "corral_voter";
constexpr std::string_view kCsrfHeader = "x-csrf-token";
constexpr int kDayS = 86400;

std::string sealed_cookie(const Vault& vault, const net::Request& request, std::string_view name,
                          const std::string& value, int lifetime_s) {
  // Only the browser or the proxy can tell that the site has TLS. A lie harms only the liar.
  const bool has_tls = net::lookup(request.headers, "origin").starts_with("https://") ||
                       net::lookup(request.headers, "x-forwarded-proto").starts_with("https");
  return concat(name, "=", value.empty() ? "" : vault.seal(name, value),
                "; Path=/; HttpOnly; SameSite=Lax; Max-Age=", lifetime_s,
                has_tls ? "; Secure" : "");
}

struct SignIn {
  std::string session_id;
  std::string key;
};

// Nothing if the request has no genuine sign-in cookie. Its session may have ended.
std::optional<SignIn> sign_in_of(const Vault& vault, const net::Request& request) {
  const std::string text = vault.open(kSignInCookie, request.cookie(kSignInCookie)).value_or("");
  const std::size_t space = text.find(' ');
  if (space == text.npos) return std::nullopt;
  return SignIn{text.substr(0, space), text.substr(space + 1)};
}

}  // namespace

net::Task<std::string> Access::signed_in_key(const net::Request& request) const {
  const std::optional<SignIn> sign_in = sign_in_of(vault_, request);
  if (!sign_in) co_return "";
  const bool is_open = co_await sessions_.is_open(sign_in->session_id);
  co_return is_open ? sign_in->key : "";
}

net::Task<Principal> Access::holder_of(const net::Request& request, std::string key) const {
  if (key.empty()) throw unauthorized("This needs a key, sent as 'Authorization: Bearer KEY'.");
  // A right guess must fare no better than a wrong one. A long key cannot be guessed, so it works
  // whatever others at its address have sent.
  if (key.size() < kUnguessableKeyBytes) rates_.check_wrong_keys(request);
  Viewer holder = co_await keys_.identify(std::move(key));
  if (!holder) {
    rates_.count_wrong_key(request);
    throw unauthorized("That key is not valid.");
  }
  rates_.count_request(request, holder);
  co_return *std::move(holder);
}

net::Task<Principal> Access::require_any_key(const net::Request& request) const {
  std::string key = request.bearer();
  if (key.empty() && request.method != "GET" && request.headers.contains(kCsrfHeader)) {
    key = co_await signed_in_key(request);
    if (key.empty()) throw unauthorized("You are signed out; sign in again.");
    if (!secrets_equal(net::lookup(request.headers, kCsrfHeader), csrf_token(request)))
      throw forbidden("This page was opened under another sign-in; load it again.");
  }
  co_return co_await holder_of(request, std::move(key));
}

net::Task<Principal> Access::require(const net::Request& request, Role role) const {
  Principal caller = co_await require_any_key(request);
  check_role(caller, role);
  co_return caller;
}

net::Task<Viewer> Access::viewer_of(const net::Request& request) const {
  std::string key = request.bearer();
  if (key.empty()) key = net::lookup(request.headers, "developer_key");
  if (!key.empty()) co_return co_await holder_of(request, key);

  Viewer viewer;
  key = co_await signed_in_key(request);
  if (!key.empty()) viewer = co_await keys_.identify(key);
  rates_.count_request(request, viewer);
  if (!viewer && !settings_.access.public_pages) {
    throw unauthorized("This arena is not public: sign in, or send a key.");
  }
  co_return viewer;
}

net::Task<Opener> Access::opener_of(const net::Request& request) const {
  std::optional<std::string> cookie;
  if (request.bearer().empty()) cookie = cookie_voter(request);
  if (!cookie) {
    const Principal app = co_await require(request, Role::kApp);
    co_return Opener{app.account(), "", app, true};
  }
  const Viewer viewer = co_await viewer_of(request);
  const std::string voter =
      viewer ? "account:" + viewer->name : "network:" + rates_.addresses().network_of(request);
  if (settings_.access.anonymous_votes) co_return Opener{"cookie:" + *cookie, voter, viewer};
  if (!viewer) throw unauthorized("Sign in to vote.");
  co_await require_any_key(request);  // for its check of the CSRF token
  co_return Opener{voter, voter, viewer};
}

std::string Access::csrf_token(const net::Request& request) const {
  const std::optional<SignIn> sign_in = sign_in_of(vault_, request);
  return sign_in ? vault_.pseudonym("csrf:" + sign_in->key) : "";
}

net::Task<std::string> Access::replace_session(const net::Request& request) const {
  const std::string key = request.bearer();
  if (!key.empty()) co_await holder_of(request, key);
  const std::optional<SignIn> earlier = sign_in_of(vault_, request);
  if (earlier) co_await sessions_.end(earlier->session_id);
  if (key.empty()) co_return sealed_cookie(vault_, request, kSignInCookie, "", 0);
  const std::string id = co_await sessions_.begin(vault_.pseudonym("session:" + key));
  co_return sealed_cookie(vault_, request, kSignInCookie, concat(id, " ", key),
                          Sessions::kLifetimeS);
}

std::string Access::new_voter_cookie(const net::Request& request) const {
  return sealed_cookie(vault_, request, kVoterCookie, random_hex(16), 365 * kDayS);
}

std::optional<std::string> Access::cookie_voter(const net::Request& request) const {
  return vault_.open(kVoterCookie, request.cookie(kVoterCookie));
}

void check_role(const Principal& caller, Role role) {
  if (caller.is_admin() || caller.role == role) return;
  throw forbidden(concat("This needs a key with the role ", name_of(role), ", not ",
                         name_of(caller.role), "."));
}

std::string voter_name(const Principal& app, const Json& body, const std::string& field) {
  constexpr std::size_t kMaxUserIdBytes = 256;
  const auto user = body.find(field);
  std::string name;
  if (user != body.end() && user->is_number_integer()) name = dump_json(*user);
  if (user != body.end() && user->is_string()) name = user->get<std::string>();
  if (name.empty()) throw invalid(field + " must name the person, by a string or a whole number.");
  if (name.size() > kMaxUserIdBytes) {
    throw invalid(concat(field, " is longer than ", kMaxUserIdBytes, " bytes."));
  }
  return app.account() + "\n" + name;
}

}  // namespace corral::auth
