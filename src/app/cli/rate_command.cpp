#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>

#include "app/cli/commands.h"
#include "app/cli/rate_options.h"
#include "app/cli/table.h"
#include "app/formats/csv.h"
#include "app/formats/vote_file.h"
#include "arena/rating/ratings.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace corral::cli {
namespace {

using rating::ModelRating;
using rating::Ratings;

std::string ratings_as_json(const Ratings& ratings) {
  Json document{{"models", Json::array()}};
  for (const ModelRating& model : ratings.models()) {
    const rating::RankRange rank = ratings.rank_of(model.model).value();
    document["models"].push_back(
        {{"model", model.model},
         {"rating", model.rating.value},
         {"rating_lower", model.rating.lower},
         {"rating_upper", model.rating.upper},
         {"rank_best", rank.best},
         {"rank_worst", rank.worst},
         {"num_battles", std::llround(model.num_battles)},
         {"group", model.group},
         {"num_voters", model.num_voters > 0 ? Json(model.num_voters) : Json()}});
  }
  if (const auto advantage = ratings.first_shown_advantage()) {
    document["first_shown_advantage"] = *advantage;
  }
  if (const auto effects = ratings.style_effects()) {
    document["length_advantage"] = effects->length;
    document["markdown_advantage"] = effects->markdown;
  }
  return printable_json(dump_json(document, 2)) + '\n';
}

std::string ratings_as_csv(const Ratings& ratings) {
  std::string csv =
      formats::csv_row({"model", "rating", "rating_lower", "rating_upper", "rank_best",
                        "rank_worst", "num_battles", "group", "num_voters"});
  for (const ModelRating& model : ratings.models()) {
    const rating::RankRange rank = ratings.rank_of(model.model).value();
    csv += formats::csv_row({printable(model.model), fixed(model.rating.value, 3),
                             fixed(model.rating.lower, 3), fixed(model.rating.upper, 3),
                             concat(rank.best), concat(rank.worst), fixed(model.num_battles, 0),
                             concat(model.group),
                             model.num_voters > 0 ? concat(model.num_voters) : ""});
  }
  return csv;
}

std::string interval_text(const rating::Estimate& estimate) {
  return concat(fixed(estimate.lower, 1), " to ", fixed(estimate.upper, 1));
}

std::string effect_line(std::string_view cause, const rating::Estimate& effect) {
  return concat(cause, " is worth ", fixed(effect.value, 1), " points (", interval_text(effect),
                ").\n");
}

std::string ratings_as_tables(const Ratings& ratings) {
  const std::vector<ModelRating> models = ratings.models();
  const bool has_voters = std::ranges::any_of(models, &ModelRating::num_voters);
  std::vector<std::string> header{"RANK", "MODEL", "RATING", "95% INTERVAL", "BATTLES"};
  if (has_voters) header.emplace_back("VOTERS");
  std::vector<std::vector<std::vector<std::string>>> tables(ratings.num_groups(), {header});
  for (const ModelRating& model : models) {
    const auto [best, worst] = ratings.rank_of(model.model).value();
    auto& table = tables[model.group - 1];
    table.push_back({best == worst ? concat(best) : concat(best, "-", worst), model.model,
                     fixed(model.rating.value, 1), interval_text(model.rating),
                     fixed(model.num_battles, 0)});
    if (has_voters) table.back().push_back(concat(model.num_voters));
  }
  std::string text;
  if (tables.size() > 1) {
    text = concat("No votes connect these ", tables.size(), " groups: they are not comparable.\n");
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (tables.size() > 1) text += concat("\nGroup ", i + 1, "\n");
    text += format_table(tables[i]);
  }
  if (const auto advantage = ratings.first_shown_advantage()) {
    text += effect_line("\nBeing shown first", *advantage);
  }
  if (const auto effects = ratings.style_effects()) {
    text += effect_line("\nBeing half as long again", effects->length) +
            effect_line("Having twice the markdown", effects->markdown);
  }
  return text;
}

// What is legal, but would surprise someone who reads only the ratings.
void print_notes(const formats::VoteFile& file, std::size_t voters, const Ratings& ratings) {
  const auto note = [](const std::string& text) {
    std::cerr << "corral: " << printable(text) << '\n';
  };
  if (voters > 0 && std::ranges::none_of(ratings.models(), &ModelRating::has_crowd)) {
    note(voters == 1 ? "These ratings are one person's; others may disagree."
                     : "These ratings are mostly a few people's; others may disagree.");
  }
  for (const std::string& text : file.notes) note(text);
  std::map<std::string, std::string> spellings;
  for (const ModelRating& model : ratings.models()) {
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
  const fs::path path = arguments.text("FILE");
  const formats::VoteSelection selection = vote_selection(arguments);
  formats::VoteFile file = formats::read_vote_file(path, selection);
  const RatingOptions options = rating_options(arguments, file);
  const rating::VoteTable votes = file.votes.table(options.voter_cap);
  const Ratings ratings(votes, options);
  if (votes.models.empty()) {
    throw invalid(concat(path.filename().string(), " has no votes between two different models",
                         selection.tags.empty() ? "" : " with these tags",
                         selection.from_ms || selection.to_ms ? " within these dates." : ".",
                         file.notes.empty() ? "" : " ", join(file.notes, " ")));
  }
  print_notes(file, votes.voters, ratings);
  std::cout << (arguments.has("--json")  ? ratings_as_json(ratings)
                : arguments.has("--csv") ? ratings_as_csv(ratings)
                                         : ratings_as_tables(ratings));
}

}  // namespace

Command rate_command() {
  return {
      .name = "rate",
      .summary = "Rate the models in a vote file, with no server",
      .options =
          {{"FILE",
            "Votes with model_a, model_b and winner, or as FastChat, MT-Bench, AlpacaEval or Open "
            "WebUI writes them",
            Option::kRequired},
           {"--json", "Print JSON", Option::kFlag},
           {"--csv", "Print CSV", Option::kFlag},
           {"--no-prior", "The plain maximum-likelihood fit", Option::kFlag},
           {"--anchor", "NAME=RATING: shift the scale so that this model has this rating"},
           {"--reference", "A model of those whose mean is held at 1000; may be repeated",
            Option::kRepeated},
           {"--voter-cap",
            "What one voter's votes on a pair weigh at most, if others disagree (default 5)"},
           {"--exclude-voter", "Leave out this voter's votes; may be repeated", Option::kRepeated},
           {"--start-date", "Only votes from this UTC date, or ISO 8601 time, on"},
           {"--end-date", "Only votes up to the end of this UTC date, or before this time"},
           {"--tag",
            "NAME:VALUE: only votes with this tag, or this value in that column; may be repeated",
            Option::kRepeated},
           {"--style-control", "Fit what length and markdown are worth, and leave it out",
            Option::kFlag},
           {"--first-shown", "Fit the advantage of being model_a, and leave it out",
            Option::kFlag}},
      .examples = {"corral rate votes.csv",
                   "corral rate votes.jsonl --json --anchor baseline=1200"},
      .run = run_rate};
}

}  // namespace corral::cli
