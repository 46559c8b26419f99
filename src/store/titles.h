// Who has been champion with no promotion.
#pragma once

#include <string>

#include "domain/names.h"

namespace corral::store {

class Sql;

// A stand-in is champion only while the holder is being deployed again.
enum class TitleKind { kByVerdict, kByDefault, kStandIn };

// An id is empty where there is none.
struct Titles {
  std::string holder;
  bool is_by_verdict = false;
  std::string former;    // the holder before it
  std::string stand_in;  // the last since the holder took the title
};

Titles read_titles(Sql& sql);
void push_title(Sql& sql, const std::string& id, TitleKind kind);
// Gives the title back to the former holder.
void pop_title(Sql& sql);

// The verdicts between a champion and a challenger that have been announced. Adding one returns
// whether it is new.
bool add_verdict(Sql& sql, const std::string& better, const std::string& worse);
bool has_verdict(Sql& sql, const std::string& better, const std::string& worse);

}  // namespace corral::store

template <>
struct corral::Names<corral::store::TitleKind> {
  static constexpr std::array kAll{"by_verdict", "by_default", "stand_in"};
};
