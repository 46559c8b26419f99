// Whole databases: moving one to PostgreSQL, and backing one up. Each function blocks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "store/migrations.h"

namespace corral::store {

// Copies every row of a SQLite arena into an empty PostgreSQL one, all or nothing. No server may be
// using either. Returns the rows of each table.
std::map<std::string, std::int64_t> copy_to_postgres(const std::filesystem::path& sqlite_file,
                                                     const std::string& url);

// Writes one moment of either kind of database as a SQLite file in the same format, all or nothing.
// Servers may be using it.
void back_up(Sql& sql, const std::filesystem::path& file, Migrations known = all_migrations());

std::int64_t row_count(Sql& sql, const std::string& table);

// If the database is about to be migrated, and is not empty, backs it up into that folder.
void back_up_if_old(Sql& sql, const std::filesystem::path& folder,
                    Migrations known = all_migrations());

}  // namespace corral::store
