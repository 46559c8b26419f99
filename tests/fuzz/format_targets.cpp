#include <algorithm>
#include <array>
#include <map>

#include "app/formats/chaiverse_page.h"
#include "app/formats/csv.h"
#include "app/formats/submission_file.h"
#include "app/formats/vote_file.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "fuzz/target.h"

namespace corral::fuzz {
namespace {

const std::string kPageStart = "submission_id: a-b_v1\nmodel_repo: a/b\ngeneration_params: {}\n";
const std::string kWholePage =
    "submission_id: a-b_v1\r\nmodel_name: b\nmodel_repo: a/b\nreward_model: default\n"
    R"(generation_params: {'top_p': 0.9, 'stopping_words': ['\n', "it's", '\x1b\U000e0001'], 'seed': None})"
    "\nformatter: {'bot_template': '{bot_name}: {message}', 'truncate_by_message': True}\n"
    "Resubmit model\nmodel_name: other\n";

// As Python would write it.
std::string python_literal(std::string_view text) {
  std::string literal = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') literal += '\\';
    literal += c == '\n' || c == '\t' ? "\\x" + to_hex({&c, 1}) : std::string(1, c);
  }
  return literal + "'";
}

void check_page(std::string_view input) {
  const std::string text = printable(input);
  const auto quoted = formats::submission_from_page(
      kPageStart + "formatter: {'x': " + python_literal(text) + "}", "page");
  require(quoted && quoted->at("formatter").at("x") == text,
          "a Python string survives the round trip");

  const auto page = formats::submission_from_page(input, "page");
  if (!page) throw invalid("It is not a page.");
  require(page->at("model_repo").is_string() && page->at("formatter").is_object() &&
              page->at("generation_params").is_object(),
          "a page gives a repo, a formatter and parameters");
}

std::vector<std::string> page_seeds() { return {kWholePage}; }

void check_submission_file(std::string_view input) {
  const Json submission = formats::read_submission_file(saved("submission", input));
  require(submission.is_object(), "a submission is an object");
  require(parse_json_or_null(dump_json(submission)) == submission,
          "a submission can be sent as it was read");
}

std::vector<std::string> submission_seeds() {
  return {kWholePage,
          R"({"model_repo": "a/b", "generation_params": {"top_k": 4, "stopping_words": ["\n"]}})",
          "model_repo = 'a/b' # é\nwhen = 2025-07-08T12:00:00Z\n[generation_params]\ntop_p = 9e-1\n"
          "stopping_words = [\"\\u00e9\", '''x''']\n[[formatter.a]]\nb = {c.d = true, e = 0x1f}\n"};
}

// Reads it in chunks of that size. A refusal is the last row.
std::vector<std::string> csv_rows(std::string_view rest, std::size_t chunk_bytes) {
  const auto more = [&] {
    const std::string_view chunk = rest.substr(0, chunk_bytes);
    rest.remove_prefix(chunk.size());
    return chunk;
  };
  formats::CsvReader reader("", more, ',');
  std::vector<std::string> rows;
  try {
    while (reader.next_row()) {
      rows.push_back(std::to_string(reader.line()) +
                     joined_parts({reader.cells().begin(), reader.cells().end()}));
    }
  } catch (const Error& error) {
    rows.emplace_back(error.what());
  }
  return rows;
}

// By the two sides' names: wins, losses and ties.
using VoteSums = std::map<std::pair<std::string, std::string>, std::array<double, 3>>;

VoteSums vote_sums(std::string_view file, const formats::VoteSelection& selection = {}) {
  VoteSums sums;
  const rating::VoteTable table =
      formats::read_vote_file(saved("votes", file), selection).votes.table(std::nullopt);
  for (const auto& pair : table.pairs) {
    const std::string& first = table.models[pair->first];
    const std::string& second = table.models[pair->second];
    const auto [wins, losses, ties] = first < second ? pair->results : pair->results.reversed();
    require(!first.empty() && !second.empty(), "each side has a name");
    require(wins >= 0 && losses >= 0 && ties >= 0, "no count is negative");
    sums[std::minmax(first, second)] = {wins, losses, ties};
  }
  return sums;
}

void check_votes(std::string_view input) {
  require(csv_rows(input, 1) == csv_rows(input, input.size()),
          "rows do not depend on where chunks end");

  const VoteSums sums = vote_sums(input);
  Json rewritten = Json::array();
  for (const auto& [sides, counts] : sums) {
    if (std::ranges::max(counts) > 1e10) return;  // more than one row may hold
    for (int i = 0; i < 3; ++i) {
      rewritten.push_back({{"left", sides.first},
                           {"right", sides.second},
                           {"winner", std::array{"model_a", "model_b", "draw"}[i]},
                           {"count", counts[i]}});
    }
  }
  require(vote_sums(dump_json(rewritten)) == sums, "votes survive the round trip through JSON");
  if (input.find("timestamp") == std::string_view::npos) return;
  const formats::VoteSelection everything{
      .needs_voters = true, .by_style = true, .from_ms = INT64_MIN};
  const auto has_all_times =
      formats::read_vote_file(saved("votes", input), everything).notes.empty();
  require(!has_all_times || vote_sums(input, everything) == sums, "keeping votes apart loses none");
}

std::vector<std::string> vote_seeds() {
  const std::string vote =
      R"({"model_a": "x", "model_b": "é", "winner": "both_bad", "count": 2, "chat": [{"a": "}\""}]})";
  return {
      "model_a,model_b,winner,count\nx,y,a,2\n\"x, \"\"2\"\"\",y,tie,\n",
      "\xEF\xBB\xBFMay\r\nLeft;Right;Winner;Count\r\nx\u00A01;y;Y;2,0\r\n",
      ("left\tright\twinner\tvoter\ttimestamp\tstyle_length\n"
       "x\ty\tb\t7\t2025-07-08T12:00:00+00:00\t-1\n"),
      "model_a,model_b,winner,judge,timestamp,style_length,anony\nx,y,a,7,5/13/24 3:04 PM,0,1\n",
      "model_id,sibling_model_ids,rating,user_id,created_at\nx,y;z,-1,7,1714550400\n",
      R"({"generator_1": "x", "generator_2": "y", "preference": 1.25})",
      R"({"type": "leftvote", "tstamp": 1.5, "models": ["", ""], "states": [{"model_name": "x"}, {"model_name": "y"}]})",
      "[" + vote + ",\n" + vote + "]",
      vote + "\n" + vote};
}

}  // namespace

Target page_target() {
  return {"page",
          check_page,
          page_seeds,
          {"True", "None", "\\x", "\\U0010ffff", "\\ud800", "\\'",
           "reward_formatter: ", "reward_repo: "}};
}

Target submission_target() {
  return {
      "submission",
      check_submission_file,
      submission_seeds,
      {"\xFF\xFE", "inf", "nan", "'''", "\"\"\"", "[[", "]]", " = ", "\\U0010ffff", "12:00:00"}};
}

Target votes_target() {
  return {"votes",
          check_votes,
          vote_seeds,
          {"\xFF\xFE", "\u00A0", "\"\"", "\r\n", "|", "tie (bothbad)", "rating_options",
           "style_markdown", "1E+00"}};
}

}  // namespace corral::fuzz
