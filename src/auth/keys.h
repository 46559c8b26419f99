#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/database.h"
#include "store/keys.h"

namespace corral::auth {

struct IssuedKey {
  store::KeyRecord record;
  std::string key;  // cannot be had again
};

// API keys. Only their SHA-256 is stored, which is enough for 192 random bits.
class Keys {
 public:
  explicit Keys(store::Database& database) : database_(database) {}

  // Accepts `key` as the admin's for as long as this process runs. It is not stored, since a key
  // that a person chose could be guessed from its hash.
  void accept_as_admin(const std::string& key);

  // Issues an admin key if none is stored.
  net::Task<std::optional<std::string>> issue_first_admin_key();

  net::Task<IssuedKey> issue(Principal principal);
  net::Task<std::optional<Principal>> identify(std::string key);

 private:
  store::Database& database_;
  std::map<std::string, Principal> unstored_;  // by hash
};

}  // namespace corral::auth
