// Opens connections. Each function blocks.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "store/sql.h"

namespace corral::store {

// Makes the file if there is none.
std::unique_ptr<Sql> open_sqlite(const std::filesystem::path& file);

// Never writes to the file, not even to fold its log into it.
std::unique_ptr<Sql> read_sqlite(const std::filesystem::path& file);

struct PostgresOptions {
  std::string url;
  double reconnect_s = 0;  // how long `begin` waits for a server that is away
  // The server ends a write that stands still for this long, as a paused process's does. 0: never.
  double idle_limit_s = 0;
};

std::unique_ptr<Sql> connect_postgres(const PostgresOptions& options);

}  // namespace corral::store
