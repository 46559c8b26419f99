#include "store/tags.h"

#include <algorithm>

#include "base/text.h"
#include "store/imports.h"
#include "store/votes.h"

namespace corral::store {
namespace {

// LIKE ignores letter case in SQLite, and the two databases share no function that finds a text.
constexpr const char* kTagsContain = "replace(tags, ?, '') <> tags";

}  // namespace

TagColumns tag_columns(const Tags& tags) {
  TagColumns columns;
  for (const auto& [name, value] : tags) {
    if (name == kCharacterTag) {
      columns.character_tag = value;
    } else {
      columns.tags.append("\n").append(name).append(":").append(value);
    }
  }
  if (!columns.tags.empty()) columns.tags += '\n';
  return columns;
}

Tags tags_from(const std::string& tags, const std::string& character_tag) {
  Tags found;
  for_each_tag_text(tags, character_tag, [&](std::string_view text) {
    const std::size_t colon = text.find(':');
    found.emplace(text.substr(0, colon), text.substr(colon + 1));
  });
  return found;
}

void for_each_tag_text(std::string_view tags, std::string_view character_tag,
                       const std::function<void(std::string_view)>& take) {
  for (std::size_t start = 1; start < tags.size();) {
    const std::string_view text = tags.substr(start, tags.find('\n', start) - start);
    take(text);
    start += text.size() + 1;
  }
  if (!character_tag.empty()) take(std::string(kCharacterTag).append(":").append(character_tag));
}

std::string tag_conditions(const Tags& filter, std::vector<Value>& values) {
  std::string conditions;
  for (const auto& [name, value] : filter) {
    const bool is_character = name == kCharacterTag;
    conditions += concat(" AND ", is_character ? "character_tag = ?" : kTagsContain);
    values.emplace_back(is_character ? value : concat("\n", name, ":", value, "\n"));
  }
  return conditions;
}

bool is_tag_name_used(Sql& sql, const std::string& name) {
  if (name == kCharacterTag || name == kDepthTag) return true;
  const auto is_in = [&](const std::string& rows, const char* order) {
    return !sql.query(concat("SELECT 1 FROM ", rows, kTagsContain, order, " LIMIT 1"),
                      {"\n" + name + ":"})
                .empty();
  };
  return is_in("battles WHERE ", " ORDER BY created_ms DESC") ||
         is_in(kStandingImportedVotes + " AND ", "");
}

bool has_tagged_vote(Sql& sql, const std::string& owner, const Tags& filter) {
  std::vector<Value> values{owner};
  const std::string conditions = tag_conditions(filter, values);
  for (const char* side : {"model_a", "model_b"}) {
    const std::string statement = concat("SELECT 1 FROM votes WHERE ", side,
                                         " IN (SELECT id FROM submissions WHERE owner = ?)",
                                         " AND ", kIsRated, conditions, " LIMIT 1");
    if (!sql.query(statement, values).empty()) return true;
  }
  // An import numbers its models.
  for (const Import& import : standing_imports(sql)) {
    for (const Row& own : sql.query("SELECT id FROM submissions WHERE owner = ?", {owner})) {
      const auto found = std::ranges::find(import.model_ids, own.text(0));
      if (found == import.model_ids.end()) continue;
      std::vector<Value> where{import.id, std::int64_t{found - import.model_ids.begin()}};
      const std::string statement =
          "SELECT 1 FROM imported_votes WHERE import_id = ? AND ? IN (model_a, model_b) AND " +
          kVoterCounts + tag_conditions(filter, where) + " LIMIT 1";
      if (!sql.query(statement, where).empty()) return true;
    }
  }
  return false;
}

std::int64_t erase_tags_of(Sql& sql, const std::string& person, std::int64_t limit) {
  const std::vector<Row> tagged = sql.query(
      "SELECT id FROM battles WHERE (voter = ? OR opener = ?)"
      " AND (tags <> '' OR character_tag <> '') LIMIT ?",
      {person, person, limit});
  for (const Row& battle : tagged) {
    sql.query("UPDATE battles SET tags = '', character_tag = '' WHERE id = ?", battle.values);
    sql.query("UPDATE votes SET tags = '', character_tag = '' WHERE battle_id = ?", battle.values);
  }
  return std::ssize(tagged);
}

}  // namespace corral::store
