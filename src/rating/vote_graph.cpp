#include "rating/vote_graph.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace corral::rating {
namespace {

// Beyond this, rounding in a large count could outweigh a whole vote elsewhere.
constexpr double kMaxCount = 1e10;

using Neighbours = std::vector<std::vector<std::size_t>>;

double total_votes(const PairCount& row) { return row.wins_a + row.wins_b + row.ties; }

// The rows that say something.
std::vector<const PairCount*> checked_rows(std::span<const PairCount> counts) {
  std::vector<const PairCount*> rows;
  for (const PairCount& row : counts) {
    for (const double count : {row.wins_a, row.wins_b, row.ties}) {
      if (count >= 0 && count <= kMaxCount) continue;
      throw invalid(concat("A count of votes must be from 0 to ", fixed(kMaxCount, 0), ", but ",
                           row.model_a, " against ", row.model_b, " has ", count, "."));
    }
    if (row.model_a != row.model_b && total_votes(row) > 0) rows.push_back(&row);
  }
  return rows;
}

// What one vote of each row weighs.
std::vector<double> vote_weights(const std::vector<const PairCount*>& rows,
                                 std::optional<double> voter_cap) {
  std::vector<double> weights(rows.size(), 1);
  if (!voter_cap) return weights;
  if (!(*voter_cap > 0)) throw invalid("The cap on one voter's weight must be above 0.");
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;
  const auto key = [](const PairCount& row) {
    return Key(row.voter, std::min(row.model_a, row.model_b), std::max(row.model_a, row.model_b));
  };
  std::map<Key, double> cast;
  for (const PairCount* row : rows) cast[key(*row)] += total_votes(*row);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!rows[i]->voter.empty()) weights[i] = std::min(1.0, *voter_cap / cast[key(*rows[i])]);
  }
  return weights;
}

// Marks and returns the unmarked models that can be reached from `start`, itself included.
std::vector<std::size_t> reach(const Neighbours& neighbours, std::size_t start,
                               std::vector<bool>& marked) {
  std::vector<std::size_t> found{start};
  marked[start] = true;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const std::size_t next : neighbours[found[i]]) {
      if (marked[next]) continue;
      marked[next] = true;
      found.push_back(next);
    }
  }
  return found;
}

void find_groups(VoteGraph& graph) {
  Neighbours met(graph.models.size());
  for (const VoteGraph::Edge& edge : graph.edges) {
    met[edge.first].push_back(edge.second);
    met[edge.second].push_back(edge.first);
  }
  std::vector<std::pair<double, std::vector<std::size_t>>> by_size;
  std::vector<bool> marked(graph.models.size());
  for (std::size_t model = 0; model < marked.size(); ++model) {
    if (marked[model]) continue;
    auto& [minus_battles, members] = by_size.emplace_back(0, reach(met, model, marked));
    for (const std::size_t member : members) minus_battles -= graph.models[member].battles;
  }
  std::sort(by_size.begin(), by_size.end());
  for (auto& [minus_battles, members] : by_size) {
    for (const std::size_t member : members) graph.models[member].group = graph.groups.size();
    graph.groups.push_back(std::move(members));
  }
}

std::string some_names(const VoteGraph& graph, const std::vector<std::size_t>& models) {
  constexpr std::size_t kShown = 3;
  std::vector<std::string> names;
  for (const std::size_t model : std::span(models).first(std::min(kShown, models.size()))) {
    names.push_back(graph.models[model].name);
  }
  return join(names, ", ") +
         (models.size() > kShown ? concat(" and ", models.size() - kShown, " more") : "");
}

}  // namespace

VoteGraph build_vote_graph(std::span<const PairCount> counts, std::optional<double> voter_cap) {
  const std::vector<const PairCount*> rows = checked_rows(counts);
  const std::vector<double> weights = vote_weights(rows, voter_cap);

  VoteGraph graph;
  std::map<std::string_view, std::size_t> numbers;
  for (const PairCount* row : rows) numbers.insert({{row->model_a, 0}, {row->model_b, 0}});
  for (auto& [name, number] : numbers) {
    number = graph.models.size();
    graph.models.push_back({std::string(name)});
  }

  std::map<std::pair<std::size_t, std::size_t>, VoteGraph::Edge> edges;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const PairCount& row = *rows[i];
    const std::size_t first = numbers[row.model_a];
    const std::size_t second = numbers[row.model_b];
    auto& edge = edges.try_emplace({first, second}, VoteGraph::Edge{first, second}).first->second;
    edge.wins += weights[i] * row.wins_a;
    edge.losses += weights[i] * row.wins_b;
    edge.ties += weights[i] * row.ties;
    for (const std::size_t side : {first, second}) {
      graph.models[side].battles += total_votes(row);
      graph.models[side].weight += weights[i] * total_votes(row);
    }
  }
  for (const auto& [pair, edge] : edges) graph.edges.push_back(edge);
  find_groups(graph);
  return graph;
}

void require_finite_fit(const VoteGraph& graph) {
  Neighbours scored_against(graph.models.size());
  Neighbours conceded_to(graph.models.size());
  const auto scored = [&](std::size_t model, std::size_t opponent) {
    scored_against[model].push_back(opponent);
    conceded_to[opponent].push_back(model);
  };
  for (const VoteGraph::Edge& edge : graph.edges) {
    if (edge.wins + edge.ties > 0) scored(edge.first, edge.second);
    if (edge.losses + edge.ties > 0) scored(edge.second, edge.first);
  }
  for (const bool downwards : {true, false}) {
    std::vector<bool> marked(graph.models.size());
    for (const auto& group : graph.groups) {
      const auto reached = reach(downwards ? scored_against : conceded_to, group.front(), marked);
      if (reached.size() == group.size()) continue;
      std::vector<std::size_t> rest = group;
      std::erase_if(rest, [&](std::size_t model) { return marked[model]; });
      throw invalid(concat("These votes have no maximum-likelihood fit: ",
                           some_names(graph, downwards ? reached : rest),
                           " never beat or tied with ",
                           some_names(graph, downwards ? rest : reached),
                           ", so the gap is infinite; keep the prior, or add votes."));
    }
  }
}

}  // namespace corral::rating
