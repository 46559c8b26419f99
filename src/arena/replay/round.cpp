#include "arena/replay/round.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/hash.h"
#include "store/replay_inputs.h"

namespace corral::replay {
namespace {

rating::Outcome outcome_for_first(Pick pick) {
  if (pick == Pick::kTie) return rating::Outcome::kTie;
  return pick == Pick::kFirst ? rating::Outcome::kWin : rating::Outcome::kLoss;
}

}  // namespace

bool Round::needs_judge(const Match& match) const {
  const std::optional<ReplayReply>& a = replies[match.a];
  const std::optional<ReplayReply>& b = replies[match.b];
  return a && b && !a->text.empty() && !b->text.empty() && a->text != b->text;
}

bool Round::awaits_judge(const Match& match) const {
  return needs_judge(match) && (!match.orders[0] || !match.orders[1]);
}

Ruling Round::ruling(const Match& match) const {
  using enum rating::Outcome;
  const std::optional<ReplayReply>& a = replies[match.a];
  const std::optional<ReplayReply>& b = replies[match.b];
  if (!a || !b) return {};
  if (a->text == b->text) return {Basis::kIdentical, kTie};
  // Leaving these out would rate a model only on the conversations that it can answer.
  if (!needs_judge(match)) return {Basis::kForfeit, a->text.empty() ? kLoss : kWin};
  const auto& [forward, backward] = match.orders;
  if (!forward || !backward) return {};
  if (forward->pick == Pick::kUnreadable || backward->pick == Pick::kUnreadable) {
    return {Basis::kUnreadable};
  }
  const bool has_tie = forward->pick == Pick::kTie || backward->pick == Pick::kTie;
  if (has_tie != (forward->pick == backward->pick)) return {Basis::kFlipped, kTie};
  return {Basis::kJudged, outcome_for_first(forward->pick)};
}

std::array<std::string, 2> Round::shown(const Match& match, std::size_t order) const {
  std::array texts{replies[match.a].value().text, replies[match.b].value().text};
  if (order == 1) std::swap(texts[0], texts[1]);
  return texts;
}

std::vector<Match> schedule(const std::string& input_id, std::span<const ReplayModel> models) {
  constexpr std::size_t kNeighbours = 2;
  std::vector<std::pair<std::string, std::size_t>> ring;
  ring.reserve(models.size());
  for (const ReplayModel& model : models)
    ring.emplace_back(sha256(input_id + model.id), ring.size());
  std::ranges::sort(ring);
  std::set<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t place = 0; place < ring.size(); ++place) {
    for (std::size_t step = 1; step <= kNeighbours && step < ring.size(); ++step) {
      pairs.insert(std::minmax(ring[place].second, ring[(place + step) % ring.size()].second));
    }
  }
  std::vector<Match> matches;
  matches.reserve(pairs.size());
  for (const auto& [a, b] : pairs) matches.push_back({a, b});
  return matches;
}

std::string replies_digest(const std::array<std::string, 2>& shown) {
  return sha256(sha256(shown[0]) + shown[1]).substr(0, 32);
}

Round read_round(store::Sql& sql, const Replay& replay, ReplayInput input) {
  Round round{std::move(input)};
  const std::string& id = round.input.id;
  if (replay.definition.is_judge_check()) {
    if (!round.input.pair) throw invalid("A judge check needs chosen and rejected in every pair.");
    const LabelledPair& pair = *round.input.pair;
    round.replies = {ReplayReply{pair.chosen}, ReplayReply{pair.rejected}};
    round.matches = {{0, 1}};
  } else {
    for (const ReplayModel& model : replay.definition.models) {
      round.replies.push_back(store::find_replay_reply(sql, id, model.id));
    }
    round.matches = schedule(id, replay.definition.models);
  }
  const std::map<std::string, Judgement> known = store::read_judgements(sql, id, replay.method);
  for (Match& match : round.matches) {
    for (std::size_t order = 0; order < 2 && round.needs_judge(match); ++order) {
      const auto found = known.find(replies_digest(round.shown(match, order)));
      if (found != known.end()) match.orders.at(order) = found->second;
    }
  }
  return round;
}

net::Task<> for_each_round(store::Database& database, const Replay& replay,
                           std::span<const std::string> input_ids,
                           std::function<void(const Round&)> take) {
  constexpr std::size_t kAtOnce = 100;
  for (std::size_t done = 0; done < input_ids.size(); done += kAtOnce) {
    const auto batch = input_ids.subspan(done, std::min(kAtOnce, input_ids.size() - done));
    std::vector<Round> rounds = co_await database.scan([&](store::Sql& sql) {
      std::vector<Round> read;
      for (const std::string& id : batch) {
        auto input = store::find_replay_input(sql, id);
        if (input) read.push_back(read_round(sql, replay, *std::move(input)));
      }
      return read;
    });
    co_await net::blocking([&] { std::ranges::for_each(rounds, std::ref(take)); });
  }
}

}  // namespace corral::replay
