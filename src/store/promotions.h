// The stack of promotions. Its top is the champion. One that is undone stays on record.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace corral::store {

class Sql;

// Why a submission was promoted.
struct PromotionGrounds {
  std::string note;
  std::string evidence;    // JSON; empty if there was no other champion to compare it with
  bool is_forced = false;  // it had been proved worse
};

struct Promotion {
  std::string submission_id;
  bool was_protected = false;
  std::string promoted_by;
  PromotionGrounds grounds;
  std::int64_t created_ms = 0;  // set by `push_promotion`
  std::int64_t undone_ms = 0;
};

void push_promotion(Sql& sql, const Promotion& promotion);
void pop_promotion(Sql& sql);
std::optional<Promotion> last_promotion(Sql& sql);
// Newest first, with those that were undone. With an empty id, every submission's.
std::vector<Promotion> promotions_of(Sql& sql, const std::string& id, std::int64_t limit);

}  // namespace corral::store
