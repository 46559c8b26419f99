// The stack of promotions. Its top is the champion.
#pragma once

#include <optional>
#include <string>

namespace corral::store {

class Sql;

struct Promotion {
  std::string submission_id;
  bool was_protected = false;
};

void push_promotion(Sql& sql, const Promotion& promotion);
void pop_promotion(Sql& sql);
std::optional<Promotion> last_promotion(Sql& sql);

}  // namespace corral::store
