#pragma once

struct sqlite3;

namespace corral::store {

// Makes a new connection leave no trace of deleted rows in the pages that it writes.
void scrub_deleted_rows(sqlite3* connection);

}  // namespace corral::store
