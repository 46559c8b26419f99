#include "app/formats/vote_file.h"

#include "base/error.h"
#include "base/text.h"

namespace corral::formats {
namespace {

class VoteTally {
 public:
  explicit VoteTally(const VoteSelection& selection)
      : selection_(selection), unseen_voters_(selection.excluded_voters) {}

  void add(const VoteRow& row) {
    require_columns(row.has);
    if (!is_selected(row)) return;
    (row.is_verdict ? num_verdicts_ : num_votes_) += row.count;
    (row.is_verdict ? verdicts_ : votes_)
        .add({row.model_a, row.model_b, row.outcome, row.count, row.voter, row.style});
  }

  VoteFile finish(VoteFileFacts facts) && {
    if (!unseen_voters_.empty()) {
      throw invalid(
          concat("The voter ", in_quotes(*unseen_voters_.begin()), " cast none of these votes."));
    }
    for (const auto& [name, value] : selection_.tags) check_tag_was_seen(name, value);
    if (undated_ > 0)
      facts.notes.push_back(concat("Left out votes with no time: ", fixed(undated_, 0), "."));
    if (num_verdicts_ > 0) {
      facts.notes.push_back(
          num_votes_ > 0
              ? concat("Left out a model judge's verdicts, since they are not people's votes: ",
                       fixed(num_verdicts_, 0), ".")
              : "These ratings are from a model judge's verdicts, not people's votes.");
    }
    return {std::move(facts), std::move(num_votes_ > 0 ? votes_ : verdicts_)};
  }

 private:
  static constexpr std::size_t kValuesShown = 8;

  void require_columns(VoteRow::Has has) const {
    if (!has.voter && (selection_.needs_voters || !selection_.excluded_voters.empty())) {
      throw invalid("capping or excluding voters needs a voter column.");
    }
    if (selection_.by_style && !has.style) {
      throw invalid("style control needs a style_length or a style_markdown column.");
    }
    if (!has.time && (selection_.from_ms || selection_.to_ms)) {
      throw invalid("a date window needs a timestamp column.");
    }
  }

  bool has_tags(const VoteRow& row) {
    bool has_all = true;
    for (const auto& [name, wanted] : selection_.tags) {
      const auto found = row.tags.find(name);
      const bool matches = found != row.tags.end() && found->second == wanted;
      has_all = has_all && matches;
      if (found == row.tags.end()) continue;
      std::set<std::string>& values = tag_values_[name];
      if (matches || values.size() < kValuesShown) values.insert(found->second);
    }
    return has_all;
  }

  void check_tag_was_seen(const std::string& name, const std::string& wanted) {
    const std::set<std::string>& values = tag_values_[name];
    if (values.empty())
      throw invalid("No vote has a tag or a column called " + in_quotes(name) + ".");
    if (values.contains(wanted)) return;
    std::vector<std::string> shown;
    shown.reserve(values.size());
    for (const std::string& value : values) shown.push_back(in_quotes(value));
    throw invalid(concat("No vote's ", name, " is ", in_quotes(wanted), "; among the values are ",
                         join(shown, ", "), "."));
  }

  bool is_selected(const VoteRow& row) {
    const bool is_tagged = has_tags(row);
    if (selection_.excluded_voters.contains(row.voter)) {
      unseen_voters_.erase(row.voter);
      return false;
    }
    if (!is_tagged || (!selection_.from_ms && !selection_.to_ms)) return is_tagged;
    if (!row.time_ms) undated_ += row.count;
    return row.time_ms && row.time_ms >= selection_.from_ms &&
           (!selection_.to_ms || row.time_ms < selection_.to_ms);
  }

  const VoteSelection& selection_;
  std::set<std::string, std::less<>> unseen_voters_;         // of the excluded
  std::map<std::string, std::set<std::string>> tag_values_;  // a few for each selected name
  rating::VoteBook votes_;
  rating::VoteBook verdicts_;
  double num_votes_ = 0;
  double num_verdicts_ = 0;
  double undated_ = 0;
};

}  // namespace

VoteFile read_vote_file(const fs::path& path, const VoteSelection& selection) {
  VoteParts parts{.style = selection.by_style,
                  .time = selection.from_ms || selection.to_ms,
                  .tags = !selection.tags.empty()};
  for (const auto& [name, value] : selection.tags) parts.tag_columns.push_back(name);
  VoteTally tally(selection);
  VoteFileFacts facts = read_vote_rows(path, parts, [&](const VoteRow& row) { tally.add(row); });
  return std::move(tally).finish(std::move(facts));
}

}  // namespace corral::formats
