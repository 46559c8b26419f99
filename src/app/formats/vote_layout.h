// Where each program that writes votes puts their parts, and how it names the winner. Errors here
// are clauses, for the reader to put a line before.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/formats/record_file.h"
#include "arena/rating/pair_votes.h"

namespace corral::formats {

using Column = std::optional<std::size_t>;

struct VoteColumns {
  enum class Layout {
    kWinner,       // Corral, FastChat's battles, and MT-Bench's published judgments
    kWinnerFlags,  // Chatbot Arena's tables, with a column for each result
    kTwoGames,     // MT-Bench's judge, which is asked in both orders
    kPreference,   // AlpacaEval
    kThumbs,       // Open WebUI, where model_b is a list of the other models that answered
  };

  Layout layout = Layout::kWinner;
  std::size_t model_a = 0;
  std::size_t model_b = 0;
  std::vector<std::size_t> result;
  Column count, voter, time, style_length, style_markdown, rating_options, tags;
  Column judge;  // the voter, where that may be a model
  Column is_blind;
  Column battle_id, row_id, question, turn;
  std::vector<std::string> names;  // of all the columns, as identifiers

  // Throws an Error if two have that name.
  [[nodiscard]] Column find(std::string_view identifier) const;
};

// Nothing if the names fit no layout. Throws an Error if a name that matters repeats.
std::optional<VoteColumns> find_vote_columns(Cells names);

// For an object that keeps a vote's parts in nested values, as FastChat's logs and Open WebUI's
// export do, the same vote with a member for each column: an empty object for an event in a log
// that is no vote. Null for any other object.
Json flattened_vote(const Json& object);

// Empty if there is no such column, or the row ends before it.
inline std::string_view cell_at(Cells cells, Column column) {
  return column && *column < cells.size() ? cells[*column] : std::string_view();
}

// From model_a's side. Nothing where the program that wrote the row says that it has no result.
std::optional<rating::Outcome> read_outcome(const VoteColumns& columns, Cells cells,
                                            std::string_view model_a, std::string_view model_b);

// Whether a model cast the vote, and not a person.
bool is_model_verdict(const VoteColumns& columns, Cells cells);

}  // namespace corral::formats
