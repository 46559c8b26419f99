// Tags in the tables battles and votes. Both have the columns `character_tag`, with that tag's
// value, and `tags`, with the others as "\nNAME:VALUE\nNAME:VALUE\n". Either is empty for none.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/tags.h"
#include "store/sql.h"

namespace corral::store {

struct TagColumns {
  std::string tags;
  std::string character_tag;
};

TagColumns tag_columns(const Tags& tags);
Tags tags_from(const std::string& tags, const std::string& character_tag);
// The same as NAME:VALUE texts, each of which lasts only as long as the call that is given it.
void for_each_tag_text(std::string_view tags, std::string_view character_tag,
                       const std::function<void(std::string_view)>& take);

// " AND ..." for each tag that a row must have. Its values are appended to `values`.
std::string tag_conditions(const Tags& filter, std::vector<Value>& values);

// These two may read the whole table.
bool is_tag_name_used(Sql& sql, const std::string& name);
// Whether a submission of that developer's has a rated vote with all these tags.
bool has_tagged_vote(Sql& sql, const std::string& owner, const Tags& filter);

// Erases all the tags of at most `limit` of a person's battles, and returns how many those were.
// The person is as for `erase_texts_of`.
std::int64_t erase_tags_of(Sql& sql, const std::string& person, std::int64_t limit);

}  // namespace corral::store
