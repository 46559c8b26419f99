#pragma once

#include <span>

#include "store/sql.h"

namespace corral::store {

// Migration N is entry N - 1, and format N is what the first N make.
using Migrations = std::span<const char* const>;
Migrations all_migrations();

// 0 for an empty database. One that is past these migrations is refused with an Error.
std::size_t format_of(Sql& sql, Migrations known = all_migrations());

// Applies those that the database lacks, each in one transaction.
void migrate(Sql& sql, Migrations migrations = all_migrations());

}  // namespace corral::store
