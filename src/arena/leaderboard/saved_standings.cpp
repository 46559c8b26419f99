#include "arena/leaderboard/saved_standings.h"

#include "base/json.h"

namespace corral::rating {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankRange, best, worst)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Results, wins, losses, ties)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StyleEffects, length, markdown)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRating, model, rating, num_battles, num_voters, has_crowd,
                                   group)

}  // namespace corral::rating

namespace corral::arena {

std::string standings_text(const Standings& standings) {
  Json saved{{"first_shown", standings.first_shown_advantage.value()},
             {"style", standings.style_effects.value()}};
  for (const auto& [id, standing] : standings.by_id) {
    saved["models"].push_back({{"rating", standing.rating.value()},
                               {"controlled", standing.controlled.value()},
                               {"rank", standings.rank_of(id)},
                               {"wins", standing.wins},
                               {"ties", standing.ties},
                               {"both_bad", standing.both_bad},
                               {"stint", standing.stint.results},
                               {"stint_after_vote", standing.stint_after_vote}});
  }
  return dump_json(saved);
}

Standings standings_from(const std::string& text) {
  const Json saved = parse_json(text, "The saved standings");
  Standings standings{.first_shown_advantage = saved.at("first_shown").get<rating::Estimate>(),
                      .style_effects = saved.at("style").get<rating::StyleEffects>()};
  for (const Json& model : saved.at("models")) {
    const auto rated = model.at("rating").get<rating::ModelRating>();
    standings.by_id[rated.model] = {.battles = static_cast<std::int64_t>(rated.num_battles),
                                    .wins = model.at("wins"),
                                    .ties = model.at("ties"),
                                    .both_bad = model.at("both_bad"),
                                    .stint = {model.at("stint").get<rating::Results>()},
                                    .stint_after_vote = model.at("stint_after_vote"),
                                    .rating = rated,
                                    .controlled = model.at("controlled").get<rating::Estimate>()};
    if (!model.at("rank").is_null()) standings.saved_ranks[rated.model] = model.at("rank");
  }
  return standings;
}

}  // namespace corral::arena
