#include "app/cli/submission_names.h"

#include <vector>

#include "app/cli/api_client.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::cli {
namespace {

struct Matches {
  std::vector<std::string> named;
  std::vector<std::string> begun;  // whose id or name starts with the word
};

Matches matches_of(const std::string& word) {
  const std::string wanted = ascii_lower(word);
  const Json own = ApiClient::from_environment().get("/models?details=true");
  Matches found;
  for (const auto& [id, about] : own.items()) {
    const std::string name = ascii_lower(required_string(about, "name"));
    if (name == wanted) found.named.push_back(id);
    if (name.starts_with(wanted) || id.starts_with(wanted)) found.begun.push_back(id);
  }
  return found;
}

std::string only_match(const std::string& word, std::vector<std::string> found) {
  if (found.size() == 1) return found.front();
  if (found.empty()) {
    throw invalid(concat("You have no submission whose name or id starts with ", in_quotes(word),
                         "; `corral list` shows yours."));
  }
  constexpr std::size_t kMostShown = 8;
  const std::size_t count = found.size();
  if (count > kMostShown) {
    found.resize(kMostShown);
    found.emplace_back("and more");
  }
  throw invalid(concat(in_quotes(word), " could mean any of ", count,
                       " submissions: ", join(found, ", "), "."));
}

}  // namespace

bool is_submission_id(const std::string& word) {
  const std::size_t version = word.rfind("_v");
  return word == "champion" || (version != word.npos && word.find_first_of("/.") == word.npos &&
                                parse_number<int>(word.substr(version + 2)));
}

std::string find_submission_id(const std::string& word) {
  if (word.empty() || is_submission_id(word)) return word;
  const auto [named, begun] = matches_of(word);
  return only_match(word, named.empty() ? begun : named);
}

std::string id_if_named(const std::string& word) {
  if (word.empty() || is_submission_id(word)) return word;
  const std::vector<std::string> named = matches_of(word).named;
  return named.empty() ? word : only_match(word, named);
}

}  // namespace corral::cli
