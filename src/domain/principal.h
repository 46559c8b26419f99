#pragma once

#include <optional>
#include <string>

#include "domain/names.h"

namespace corral {

enum class Role { kAdmin, kDeveloper, kApp };

template <>
struct Names<Role> {
  static constexpr std::array kAll{"admin", "developer", "app"};
};

// Whom a key stands for. Keys with one name own the same submissions, so a key can be replaced.
struct Principal {
  std::string name;
  Role role = Role::kApp;
  bool is_internal = false;

  [[nodiscard]] bool is_admin() const { return role == Role::kAdmin; }
  // What owns its battles and replays. It has the role, so that a developer who has an admin's name
  // does not have what is theirs.
  [[nodiscard]] std::string account() const { return name_of(role) + ":" + name; }
};

using Viewer = std::optional<Principal>;  // nothing for the public

}  // namespace corral
