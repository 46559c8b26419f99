#include "app/cli/comparison_text.h"

#include "app/cli/json_output.h"
#include "arena/rating/estimate.h"
#include "base/text.h"

namespace corral::cli {
namespace {

using rating::chance_text;

std::string undecided_text(const Json& comparison) {
  if (!comparison.contains("votes_needed")) return "Undecided.";
  if (comparison["votes_needed"].is_null())
    return "Undecided: they are too close for votes to part.";
  return concat("Undecided: it needs about ", cell(comparison["votes_needed"]),
                " more votes between them.");
}

}  // namespace

std::string verdict_text(const Json& comparison, const std::string& a, const std::string& b) {
  const Json& chance = comparison["win_chance"];
  if (chance.is_null())
    return printable(concat("Undecided: no chain of votes connects ", a, " and ", b, " yet.\n"));
  const bool is_worse = comparison["verdict"] == "worse";
  std::string segments;
  for (const Json& one : comparison["segments"]) {
    if (one["verdict"] != "worse") continue;
    segments += concat(is_worse || !segments.empty() ? "It" : "But it", " is worse in ",
                       cell(one["tag"]), ", where it wins ", chance_text(one["win_chance"]),
                       one["few_voters"] == true ? ", by a few people's votes.\n" : ".\n");
  }
  const std::string verdict =
      comparison["verdict"] == "undecided"
          ? undecided_text(comparison)
          : concat(a, " is ", cell(comparison["verdict"]), segments.empty() ? "." : " overall.");
  return printable(
      concat(a, " beats ", b, " ", chance_text(chance), ".\n", verdict, "\n", segments));
}

}  // namespace corral::cli
