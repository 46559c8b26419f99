#include "arena/replay/tally.h"

#include <algorithm>
#include <cmath>

#include "arena/rating/ratings.h"
#include "base/text.h"

namespace corral::replay {
namespace {

double score_of(rating::Outcome outcome) {
  if (outcome == rating::Outcome::kTie) return 0.5;
  return outcome == rating::Outcome::kWin ? 1 : 0;
}

void add_rating(Json& row, const std::string& name, const rating::ModelRating* rated) {
  row[name + "rating"] = rated != nullptr ? Json(rated->rating.value) : Json();
  const std::string start = name.empty() ? "rating_" : name;
  row[start + "lower"] = rated != nullptr ? Json(rated->rating.lower) : Json();
  row[start + "upper"] = rated != nullptr ? Json(rated->rating.upper) : Json();
}

}  // namespace

void ShareByChat::add(const std::string& chat_id, double score) {
  Sums& sums = chats_[chat_id];
  sums.count += 1;
  sums.score += score;
}

std::optional<rating::Estimate> ShareByChat::estimate() const {
  if (chats_.empty()) return std::nullopt;
  Sums all;
  for (const auto& [id, sums] : chats_) all = {all.count + sums.count, all.score + sums.score};
  const double share = all.score / all.count;
  double squares = 0;
  for (const auto& [id, sums] : chats_) squares += std::pow(sums.score - share * sums.count, 2);
  const auto chats = static_cast<double>(chats_.size());
  double worth = chats;
  if (squares > 1e-9) {
    const double variance = squares / (all.count * all.count) * chats / (chats - 1);
    worth = std::min(all.count, share * (1 - share) / variance);
  }
  const double pull = std::pow(rating::kStandardErrorsFor95, 2) / worth;
  const double centre = (share + pull / 2) / (1 + pull);
  const double margin = std::sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
  return rating::Estimate{share, std::clamp(centre - margin, 0.0, share),
                          std::clamp(centre + margin, share, 1.0)};
}

void Tally::Record::count(const std::optional<ReplayReply>& reply) {
  if (!reply) {
    ++missing;
    return;
  }
  ++replies;
  characters += static_cast<std::int64_t>(count_characters(reply->text));
  empty += reply->text.empty() ? 1 : 0;
  cut_off += reply->is_cut_off ? 1 : 0;
}

void Tally::add(const Round& round) {
  for (std::size_t model = 0; model < records_.size(); ++model) {
    records_[model].count(round.replies[model]);
  }
  for (const Match& match : round.matches) {
    const Ruling ruling = round.ruling(match);
    ++pairs_.at(static_cast<std::size_t>(ruling.basis));
    if (!ruling.outcome) continue;
    const bool was_judged = round.needs_judge(match);
    // A check measures the judge, so it counts only what the judge decided.
    if (was_judged || !definition_.is_judge_check()) add_outcome(round, match, *ruling.outcome);
    for (const std::optional<Judgement>& order : match.orders) {
      if (!order || order->pick == Pick::kTie) continue;
      first_position_.add(round.input.chat_id, order->pick == Pick::kFirst ? 1 : 0);
    }
  }
}

void Tally::add_outcome(const Round& round, const Match& match, rating::Outcome outcome) {
  const std::string& chat = round.input.chat_id;
  const auto [a, b] = round.shown(match, 0);
  if (definition_.is_judge_check()) {
    agreement_.add(chat, score_of(outcome));
    longer_reply_.add(chat, a.size() == b.size() ? 0.5 : a.size() > b.size() ? 1 : 0);
    return;
  }
  // An empty reply loses for being empty, which controlling for length must not excuse.
  const int length = round.needs_judge(match) ? rating::style_between(a, b).length : 0;
  votes_.add({.model_a = definition_.models[match.a].id,
              .model_b = definition_.models[match.b].id,
              .outcome = outcome,
              .voter = chat,
              .style = {.length = length}});
  rating::Results one;
  one.add(outcome, 1);
  records_[match.a].results.add(one);
  records_[match.b].results.add(one.reversed());
}

Json Tally::rows() {
  const rating::VoteTable table = votes_.table(std::nullopt);
  const rating::Ratings plain(table);
  const rating::Ratings controlled(table, {.style_control = true});
  std::vector<Json> rows;
  for (std::size_t model = 0; model < records_.size(); ++model) {
    const auto& [id, name] = definition_.models[model];
    const Record& record = records_[model];
    Json& row = rows.emplace_back();
    row["submission_id"] = id;
    row["model_name"] = name;
    const rating::ModelRating* rated = plain.find(id);
    add_rating(row, "", rated);
    add_rating(row, "controlled_", controlled.find(id));
    row["rating_group"] = rated != nullptr ? Json(rated->group) : Json();
    const std::optional<rating::RankRange> rank = plain.rank_of(id);
    row["rank_best"] = rank ? Json(rank->best) : Json();
    row["rank_worst"] = rank ? Json(rank->worst) : Json();
    const std::optional<rating::RankRange> controlled_rank = controlled.rank_of(id);
    row["controlled_rank_worst"] = controlled_rank ? Json(controlled_rank->worst) : Json();
    row["wins"] = std::llround(record.results.wins);
    row["ties"] = std::llround(record.results.ties);
    row["losses"] = std::llround(record.results.losses);
    row["mean_characters"] = record.characters / std::max<std::int64_t>(record.replies, 1);
    row["empty_replies"] = record.empty;
    row["cut_off_replies"] = record.cut_off;
    row["missing_replies"] = record.missing;
  }
  std::ranges::stable_sort(rows, {}, [&](const Json& row) {
    const rating::ModelRating* rated = plain.find(row.at("submission_id"));
    return rated != nullptr ? std::pair(rated->group, -rated->rating.value)
                            : std::pair(INT_MAX, 0.0);
  });
  return rows;
}

Json Tally::result() {
  Json result;
  for (std::size_t basis = 0; basis < pairs_.size(); ++basis) {
    result["pairs"][Names<Basis>::kAll.at(basis)] = pairs_.at(basis);
  }
  result["first_position_share"] =
      definition_.judge_is_reward_model ? Json() : Json(first_position_.estimate());
  if (definition_.is_judge_check()) {
    result["agreement"] = {{"judge", agreement_.estimate()},
                           {"longer_reply", longer_reply_.estimate()},
                           {"pairs", pairs(Basis::kJudged) + pairs(Basis::kFlipped)},
                           {"source", definition_.is_from_arena ? "votes" : "file"}};
  } else {
    result["rows"] = rows();
  }
  return result;
}

}  // namespace corral::replay
