// Who is calling, and whether they may. Finding that out counts the request against their rate.
#pragma once

#include <optional>
#include <string>

#include "app/auth/keys.h"
#include "app/auth/rates.h"
#include "app/auth/sessions.h"
#include "base/vault.h"

namespace corral::auth {

// An app by its key, or a person on the battle page.
struct Opener {
  // Who may vote on its battles and erase them: the app, the cookie, or where the operator wants
  // accounts, the name that is signed in.
  std::string name;
  // Whom a vote on the battle page counts for: the name that is signed in, or else the network that
  // it comes from, since anyone can have a new cookie. Empty for an app, which names its users.
  std::string voter;
  Viewer viewer;
  bool is_app = false;
};

class Access {
 public:
  Access(const Settings& settings, const Vault& vault, Keys& keys, Sessions& sessions, Rates& rates)
      : settings_(settings), vault_(vault), keys_(keys), sessions_(sessions), rates_(rates) {}

  // The holder of the request's key, who must be an admin or have `role`. The sign-in cookie stands
  // for the key only beside its `csrf_token` in `X-CSRF-Token`, and never on a GET.
  [[nodiscard]] net::Task<Principal> require(const net::Request& request, Role role) const;
  [[nodiscard]] net::Task<Principal> require_any_key(const net::Request& request) const;

  // For what is public unless the operator closes it. A key in a header must be valid; a sign-in
  // cookie that no longer is counts as none.
  [[nodiscard]] net::Task<Viewer> viewer_of(const net::Request& request) const;
  [[nodiscard]] net::Task<Opener> opener_of(const net::Request& request) const;

  // What only this server's own pages can know about the sign-in cookie; empty without one.
  [[nodiscard]] std::string csrf_token(const net::Request& request) const;

  // Ends the session of the request's cookie, and begins one if it has a key, which must be valid.
  // Like the next, it returns the value for `Set-Cookie`.
  [[nodiscard]] net::Task<std::string> replace_session(const net::Request& request) const;
  [[nodiscard]] std::string new_voter_cookie(const net::Request& request) const;
  // The voter that the battle page's cookie names, if the request has a genuine one.
  [[nodiscard]] std::optional<std::string> cookie_voter(const net::Request& request) const;

  [[nodiscard]] Rates& rates() const { return rates_; }

 private:
  // Empty unless the request has a genuine sign-in cookie whose session is open.
  [[nodiscard]] net::Task<std::string> signed_in_key(const net::Request& request) const;
  [[nodiscard]] net::Task<Principal> holder_of(const net::Request& request, std::string key) const;

  const Settings& settings_;
  const Vault& vault_;
  Keys& keys_;
  Sessions& sessions_;
  Rates& rates_;
};

void check_role(const Principal& caller, Role role);

// The name under which a person votes. Every route makes it here, so that they have one pseudonym
// in battles, in feedback, and when those are erased.
//
// It is the person whom `field` of the app's request names, by a string or a whole number. Throws
// an Error if it names no one.
std::string voter_name(const Principal& app, const Json& body, const std::string& field);

}  // namespace corral::auth
