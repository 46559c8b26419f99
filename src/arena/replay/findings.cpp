#include "arena/replay/findings.h"

#include <algorithm>

#include "arena/rating/estimate.h"
#include "base/text.h"

namespace corral::replay {
namespace {

std::string counted(const Json& count, const std::string& one, const std::string& many) {
  return concat(dump_json(count), " ", count == 1 ? one : many);
}

// "61% (55% to 67%)"
std::string share_text(const rating::Estimate& share) {
  return concat(percent(share.value, 0), " (", rating::percent_range(share, 0), ")");
}

std::string name_in(const Json& row) { return row.at("model_name"); }

std::string agreement_sentence(const Json& agreement) {
  const Json& judge = agreement.at("judge");
  const Json& longer = agreement.at("longer_reply");
  const double baseline = std::max(0.5, longer.at("value").get<double>());
  return concat("The judge agrees with ",
                agreement.at("source") == "votes" ? "the arena's votes" : "a file's labels", " on ",
                share_text(judge), " of ", counted(agreement.at("pairs"), "pair", "pairs"),
                ", and picking the longer reply does on ", share_text(longer), ".",
                judge.at("lower") > baseline ? ""
                : baseline > 0.5             ? " It has not been shown to beat that baseline."
                                             : " It has not been shown to beat chance.");
}

std::string pairs_sentence(const Json& pairs, bool is_check) {
  std::vector<std::string> parts;
  const auto add = [&](const char* basis, const char* what) {
    if (pairs.at(basis) != 0) parts.push_back(concat(dump_json(pairs.at(basis)), " ", what));
  };
  add("judged", "with a verdict");
  add("flipped", "tied because the verdict changed with the order");
  add("identical", is_check ? "left out for equal replies" : "tied with equal replies");
  add("forfeit", is_check ? "left out for an empty reply" : "lost by an empty reply");
  add("unreadable", "left out because a verdict was unreadable");
  add("missing", "left out because a request failed, which running it again retries");
  return "Pairs: " + join(parts, "; ") + ".";
}

void add_notes_on_models(const Json& replay, std::vector<std::string>& notes) {
  for (const Json& row : replay.at("rows")) {
    if (row.at("submission_id") == replay.at("judge")) {
      notes.push_back(name_in(row) + " is also the judge, and may favour its own replies.");
    }
    std::vector<std::string> faults;
    for (const auto& [field, what] :
         {std::pair("empty_replies", " empty"), std::pair("missing_replies", " missing"),
          std::pair("cut_off_replies", " cut off at max_output_tokens")}) {
      if (row.at(field) != 0) faults.push_back(dump_json(row.at(field)) + what);
    }
    if (!faults.empty())
      notes.push_back("Replies of " + name_in(row) + ": " + join(faults, ", ") + ".");
  }
}

}  // namespace

std::string describe_estimate(const Json& estimate) {
  std::string text =
      concat("For ", counted(estimate.at("conversations"), "conversation", "conversations"),
             ", this takes at most ", counted(estimate.at("requests"), "request", "requests"), ": ",
             dump_json(estimate.at("reply_requests")), " for replies and ",
             dump_json(estimate.at("judge_requests")), " to the judge.");
  if (estimate.at("reused_replies") != 0 || estimate.at("reused_pairs") != 0) {
    text +=
        concat(" It reuses ", counted(estimate.at("reused_replies"), "reply", "replies"),
               " and the verdicts on ", counted(estimate.at("reused_pairs"), "pair", "pairs"), ".");
  }
  const std::vector<std::string> unpriced = estimate.at("unpriced");
  const double cost = estimate.at("max_cost");
  if (cost > 0) {
    text += " At the submissions' prices, that costs at most " + fixed(cost + 0.005, 2) + ".";
  } else if (unpriced.empty()) {
    text += " None of them is billed.";
  }
  if (!unpriced.empty()) {
    text += " The cost of the requests to " + join(unpriced, ", ") +
            " is unknown, for want of a price.";
  }
  return text;
}

std::string conclusion_of(const Json& replay) {
  const Json& rows = replay.at("rows");
  if (rows.empty()) return agreement_sentence(replay.at("agreement"));
  std::vector<std::string> contenders;
  for (const Json& row : rows) {
    if (row.at("rating_group") != 1) {
      return "No verdict connects " + name_in(row) + " with the others, so there is no ranking.";
    }
    if (row.at("rank_best") == 1) contenders.push_back(name_in(row));
  }
  if (contenders.size() == 1) {
    const bool holds = rows[0].at("controlled_rank_worst") == 1;
    return concat("By this judge, ", contenders[0], " is the best",
                  holds ? "." : ", but that may be only the length of its replies.");
  }
  const std::string last = contenders.back();
  contenders.pop_back();
  return concat("This judge does not show which of ", join(contenders, ", "), " and ", last,
                " is the best.");
}

std::vector<std::string> notes_on(const Json& replay) {
  std::vector<std::string> notes;
  const bool is_check = replay.at("rows").empty();
  if (!is_check) {
    const Json& agreement = replay.at("agreement");
    notes.push_back(agreement.is_null() ? "This judge has not been checked against people's "
                                          "choices; a judge check does that."
                                        : agreement_sentence(agreement));
  }
  if (const Json& first = replay.at("first_position_share"); !first.is_null()) {
    notes.push_back("The judge picked the reply shown first in " + share_text(first) +
                    " of its choices, where an unbiased one does in 50%.");
  }
  notes.push_back(pairs_sentence(replay.at("pairs"), is_check));
  if (!is_check) add_notes_on_models(replay, notes);
  return notes;
}

}  // namespace corral::replay
