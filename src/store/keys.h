#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "domain/principal.h"

namespace corral::store {

class Sql;

struct KeyRecord {
  std::string id;  // no part of the key
  Principal principal;
  std::int64_t created_ms = 0;
};

void insert_key(Sql& sql, const KeyRecord& key, const std::string& hash);
std::optional<KeyRecord> find_key(Sql& sql, const std::string& hash);
std::vector<KeyRecord> all_keys(Sql& sql);
// False if there is none with that id.
bool delete_key(Sql& sql, const std::string& id);

}  // namespace corral::store
