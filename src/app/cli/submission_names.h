// What a person may type in place of a submission's id.
#pragma once

#include <string>

namespace corral::cli {

// Whether it is "champion", or has the form of a whole id.
bool is_submission_id(const std::string& word);

// The id of the caller's submission that has this name, or else whose id or name starts so. A word
// with the form of an id stays as it is, since "ash_v1" must never be taken for "ash_v10". Throws a
// kInvalid Error if there is none, or more than one.
std::string find_submission_id(const std::string& word);

// The same for a whole name only. Any other word stays as it is, since it may be a repo's name.
std::string id_if_named(const std::string& word);

}  // namespace corral::cli
