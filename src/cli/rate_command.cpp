#include "cli/rate_command.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>
#include <map>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/csv.h"
#include "cli/table.h"
#include "cli/vote_file.h"
#include "rating/ratings.h"

namespace corral::cli {
namespace {

using rating::ModelRating;
using rating::Ratings;

// A model's name may hold '=' too.
rating::Anchor parse_anchor(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  if (equals != std::string::npos) {
    const std::string number(trim(std::string_view(text).substr(equals + 1)));
    rating::Anchor anchor{std::string(trim(std::string_view(text).substr(0, equals)))};
    const char* const end = number.data() + number.size();
    if (const auto read = std::from_chars(number.data(), end, anchor.rating);
        read.ec == std::errc{} && read.ptr == end) {
      return anchor;
    }
  }
  throw invalid(concat("--anchor must be NAME=RATING, such as my-model=1000, not '", text, "'."));
}

std::string ratings_as_json(const Ratings& ratings) {
  Json document{{"models", Json::array()}};
  for (const ModelRating& model : ratings.models) {
    document["models"].push_back({{"model", model.model},
                                  {"rating", model.rating.value},
                                  {"rating_lower", model.rating.lower},
                                  {"rating_upper", model.rating.upper},
                                  {"rank_best", model.rank->best},
                                  {"rank_worst", model.rank->worst},
                                  {"num_battles", std::llround(model.num_battles)},
                                  {"group", model.group}});
  }
  if (const auto& advantage = ratings.first_shown_advantage) {
    document["first_shown_advantage"] = {
        {"points", advantage->value}, {"lower", advantage->lower}, {"upper", advantage->upper}};
  }
  return dump_json(document, 2) + '\n';
}

std::string ratings_as_csv(const Ratings& ratings) {
  std::string csv = csv_row({"model", "rating", "rating_lower", "rating_upper", "rank_best",
                             "rank_worst", "num_battles", "group"});
  for (const ModelRating& model : ratings.models) {
    csv +=
        csv_row({printable(model.model), fixed(model.rating.value, 3), fixed(model.rating.lower, 3),
                 fixed(model.rating.upper, 3), concat(model.rank->best), concat(model.rank->worst),
                 fixed(model.num_battles, 0), concat(model.group)});
  }
  return csv;
}

std::string interval_text(const rating::Estimate& estimate) {
  return concat(fixed(estimate.lower, 1), " to ", fixed(estimate.upper, 1));
}

std::string ratings_as_tables(const Ratings& ratings) {
  std::vector<std::vector<std::vector<std::string>>> tables(
      ratings.num_groups, {{"RANK", "MODEL", "RATING", "95% INTERVAL", "BATTLES"}});
  for (const ModelRating& model : ratings.models) {
    const auto [best, worst] = *model.rank;
    tables[model.group - 1].push_back({best == worst ? concat(best) : concat(best, "-", worst),
                                       model.model, fixed(model.rating.value, 1),
                                       interval_text(model.rating), fixed(model.num_battles, 0)});
  }
  std::string text;
  if (tables.size() > 1) {
    text = concat("No votes connect these ", tables.size(), " groups: they are not comparable.\n");
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (tables.size() > 1) text += concat("\nGroup ", i + 1, "\n");
    text += format_table(tables[i]);
  }
  if (const auto& advantage = ratings.first_shown_advantage) {
    text += concat("\nBeing shown first is worth ", fixed(advantage->value, 1), " points (",
                   interval_text(*advantage), ").\n");
  }
  return text;
}

// What is legal, but would surprise someone who reads only the ratings.
void print_notes(const std::vector<rating::PairCount>& counts, const Ratings& ratings) {
  const auto note = [](const std::string& text) {
    std::cerr << "corral: " << printable(text) << '\n';
  };
  double against_itself = 0;
  for (const rating::PairCount& row : counts) {
    if (row.model_a == row.model_b) against_itself += row.wins_a + row.wins_b + row.ties;
  }
  if (against_itself > 0) {
    note(concat("Left out votes in which a model met itself: ", fixed(against_itself, 0), "."));
  }
  std::map<std::string, std::string> spellings;
  for (const ModelRating& model : ratings.models) {
    const auto [first, is_new] = spellings.emplace(ascii_lower(model.model), model.model);
    if (is_new) continue;
    note(concat("'", first->second, "' and '", model.model,
                "' differ only in letter case, and are rated as two models."));
  }
}

void run_rate(const Arguments& arguments) {
  if (arguments.has("--json") && arguments.has("--csv")) {
    throw invalid("Give --json or --csv, not both.");
  }
  const auto& reference = arguments.all("--reference");
  rating::Options options{.prior = !arguments.has("--no-prior"),
                          .reference = {reference.begin(), reference.end()},
                          .voter_cap = arguments.number("--voter-cap"),
                          .first_shown_advantage = arguments.has("--first-shown")};
  if (arguments.has("--anchor")) options.anchor = parse_anchor(arguments.text("--anchor"));

  const fs::path path = arguments.text("FILE");
  const auto counts = read_vote_file(path, options.voter_cap.has_value());
  const Ratings ratings = rating::fit_ratings(counts, options);
  if (ratings.models.empty()) {
    throw invalid(path.filename().string() + " has no votes between two different models.");
  }
  for (const std::string& name : reference) {
    if (std::ranges::count(ratings.models, name, &ModelRating::model) > 0) continue;
    throw invalid(concat("The reference model '", name, "' has no votes."));
  }
  print_notes(counts, ratings);
  std::cout << (arguments.has("--json")  ? ratings_as_json(ratings)
                : arguments.has("--csv") ? ratings_as_csv(ratings)
                                         : ratings_as_tables(ratings));
}

}  // namespace

Command rate_command() {
  return {
      .name = "rate",
      .summary = "Rate the models in a vote file, with no server",
      .options = {{"FILE", "CSV, TSV, JSON or JSON Lines, with model_a, model_b and winner",
                   Option::kRequired},
                  {"--json", "Print JSON", Option::kFlag},
                  {"--csv", "Print CSV", Option::kFlag},
                  {"--no-prior", "The plain maximum-likelihood fit", Option::kFlag},
                  {"--anchor", "NAME=RATING: shift the scale so that this model has this rating"},
                  {"--reference", "A model of those whose mean is held at 1000; may be repeated",
                   Option::kRepeated},
                  {"--voter-cap", "The most votes that one voter's votes on one pair count as"},
                  {"--first-shown", "Fit the advantage of being model_a, and leave it out",
                   Option::kFlag}},
      .examples = {"corral rate votes.csv",
                   "corral rate votes.jsonl --json --anchor baseline=1200"},
      .run = run_rate};
}

}  // namespace corral::cli
