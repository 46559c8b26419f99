#pragma once

#include <optional>
#include <string>

namespace corral::store {

class Sql;

// Stores the value if there is none of that name, and returns the one that stands.
std::string settle_fact(Sql& sql, const std::string& name, const std::string& value);
std::optional<std::string> find_fact(Sql& sql, const std::string& name);
void set_fact(Sql& sql, const std::string& name, const std::string& value);

}  // namespace corral::store
