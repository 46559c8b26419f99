// secure_delete zeroes a row where it lies. But a page that is rebuilt, as when it is merged with
// its neighbours, can keep old copies of rows in the unused gap at its middle. So that gap is
// zeroed too, on the way to the database file. See https://sqlite.org/fileformat.html.
#include "store/sqlite_scrub.h"

#include <sqlite3.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace corral::store {
namespace {

// The first byte of a page that holds a table's rows, and the length of its header.
constexpr std::uint8_t kTableLeaf = 0x0D;
constexpr int kLeafHeaderBytes = 8;
// An overflow or free page starts with a page's number, which must never look like that byte. This
// allows a file of 893 GB.
constexpr std::int64_t kMostPages = (std::int64_t{kTableLeaf} << 24) - 1;

const sqlite3_io_methods* plain_methods = nullptr;

int write_scrubbed(sqlite3_file* file, const void* data, int bytes, sqlite3_int64 offset) {
  const auto* page = static_cast<const std::uint8_t*>(data);
  if (bytes >= 512 && offset % bytes == 0 && page[0] == kTableLeaf) {
    const int gap_start = kLeafHeaderBytes + 2 * (page[3] << 8 | page[4]);
    const int gap_end = page[5] << 8 | page[6];
    if (gap_start < gap_end && gap_end <= bytes) {
      std::vector<std::uint8_t> scrubbed(page, page + bytes);
      std::fill(scrubbed.begin() + gap_start, scrubbed.begin() + gap_end, 0);
      return plain_methods->xWrite(file, scrubbed.data(), bytes, offset);
    }
  }
  return plain_methods->xWrite(file, data, bytes, offset);
}

}  // namespace

void scrub_deleted_rows(sqlite3* connection) {
  const std::string pragmas =
      "PRAGMA secure_delete = ON; PRAGMA max_page_count = " + std::to_string(kMostPages);
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  // If the file cannot be read, the first statement will say so.
  if (sqlite3_exec(connection, pragmas.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return;
  if (file == nullptr || file->pMethods == nullptr) return;  // it is in memory
  static const sqlite3_io_methods scrubbing = [&] {
    plain_methods = file->pMethods;
    sqlite3_io_methods methods = *plain_methods;
    methods.xWrite = write_scrubbed;
    return methods;
  }();
  if (file->pMethods == plain_methods) file->pMethods = &scrubbing;
}

}  // namespace corral::store
