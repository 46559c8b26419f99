#include "app/cli/rate_options.h"

#include "app/formats/text_file.h"
#include "arena/rating/anchor.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/tags.h"
#include "domain/time.h"

namespace corral::cli {
namespace {

// An arena's export names its cap, if it has one.
RatingOptions options_of_file(const formats::VoteFile& file) {
  RatingOptions options;
  if (file.rating_options.empty()) options.voter_cap = rating::kDefaultVoterCap;
  for (const std::string& word : split(file.rating_options, ' ')) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("reference=")) {
      options.reference.insert(value);
    } else if (word.starts_with("anchor=")) {
      options.anchor = rating::parse_anchor(value, "The file's anchor");
    } else if (word.starts_with("voter_cap=") && parse_double(value)) {
      options.voter_cap = parse_double(value);
    } else if (!word.empty()) {
      throw invalid(
          concat("The file's rating_options hold '", word,
                 "'; each must be voter_cap=NUMBER, reference=NAME or anchor=NAME=RATING."));
    }
  }
  // A date window can leave it with none, which is no fault of the person who chose the window.
  if (options.anchor && !file.votes.has_votes(options.anchor->model)) options.anchor.reset();
  return options;
}

}  // namespace

formats::VoteSelection vote_selection(const Arguments& arguments) {
  const auto& excluded = arguments.all("--exclude-voter");
  formats::VoteSelection selection{.needs_voters = arguments.has("--voter-cap"),
                                   .by_style = arguments.has("--style-control"),
                                   .excluded_voters = {excluded.begin(), excluded.end()}};
  if (arguments.has("--start-date")) {
    selection.from_ms = parse_iso_time(arguments.text("--start-date"), "--start-date");
  }
  if (arguments.has("--end-date")) {
    selection.to_ms = parse_end_time(arguments.text("--end-date"), "--end-date");
  }
  if (selection.to_ms && selection.from_ms >= selection.to_ms) {
    throw invalid("--start-date must be before --end-date.");
  }
  selection.tags = parse_tag_filter(arguments.all("--tag"));
  for (auto& [name, value] : selection.tags) value = formats::composed(value);
  return selection;
}

RatingOptions rating_options(const Arguments& arguments, const formats::VoteFile& file) {
  RatingOptions options = options_of_file(file);
  options.prior = !arguments.has("--no-prior");
  options.first_shown_advantage = arguments.has("--first-shown");
  options.style_control = arguments.has("--style-control");
  if (arguments.has("--voter-cap")) options.voter_cap = arguments.number("--voter-cap");
  if (options.voter_cap == 0) options.voter_cap.reset();
  if (options.voter_cap && !(*options.voter_cap > 0)) {
    throw invalid("The cap on one voter's weight must be above 0, or 0 for none.");
  }
  if (const auto& names = arguments.all("--reference"); !names.empty()) {
    for (const std::string& name : names) {
      if (file.votes.has_votes(name)) continue;
      throw invalid(concat("The reference model '", name, "' has no votes."));
    }
    options.reference = {names.begin(), names.end()};
    options.anchor.reset();  // the file's, which would override the flag
  }
  if (arguments.has("--anchor")) {
    options.anchor = rating::parse_anchor(arguments.text("--anchor"), "--anchor");
  }
  return options;
}

}  // namespace corral::cli
