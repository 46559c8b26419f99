// A connection. Only the files of this folder write SQL.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace corral::store {

using Value = std::variant<std::monostate, std::int64_t, std::string>;

struct Row {
  std::vector<Value> values;

  // NULL reads as 0.
  [[nodiscard]] std::int64_t integer(std::size_t column) const;
  [[nodiscard]] const std::string& text(std::size_t column) const;
};

// For one thread at a time. Every failure is a corral::Error.
class Sql {
 public:
  explicit Sql(const std::filesystem::path& file);
  Sql(const Sql&) = delete;
  Sql& operator=(const Sql&) = delete;
  ~Sql();

  // One statement, with a value for each `?`. It is compiled once.
  std::vector<Row> query(const std::string& statement, const std::vector<Value>& values = {});
  void run_script(const char* statements);

  // Some failures, such as a full disk, end the whole transaction.
  [[nodiscard]] bool in_transaction() const;

 private:
  void check(int code) const;

  std::filesystem::path file_;
  sqlite3* connection_ = nullptr;
  std::map<std::string, sqlite3_stmt*> compiled_;
};

}  // namespace corral::store
