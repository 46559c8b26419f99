#include "app/formats/history_file.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <charconv>

#include "app/formats/vote_rows.h"
#include "base/error.h"
#include "base/text.h"
#include "store/imports.h"

namespace corral::formats {
namespace {

constexpr std::size_t kMaxHistoryRows = 10'000'000;
constexpr std::size_t kMaxImportedNameBytes = 200;
constexpr double kMaxImportedCount = 1e9;

Winner winner_of(rating::Outcome outcome) {
  if (outcome == rating::Outcome::kWin) return Winner::kA;
  if (outcome == rating::Outcome::kLoss) return Winner::kB;
  return outcome == rating::Outcome::kTie ? Winner::kTie : Winner::kBothBad;
}

// A vote that Corral imported and exported again brings its fingerprint. A new one is made with the
// server's secret, since an identity may hold a voter's name or address.
std::int64_t fingerprint_of(const VoteRow& row, const Vault& vault) {
  constexpr std::size_t kHexDigits = 15;
  if (row.battle_id.starts_with(store::kImportedBattle)) {
    const std::string_view rest =
        std::string_view(row.battle_id).substr(store::kImportedBattle.size());
    const auto brought = parse_number<std::int64_t>(rest.substr(0, rest.find('-')));
    if (brought && rest.find('-') != rest.npos) return *brought;
  }
  const std::string hex = vault.pseudonym("vote:" + row.identity);
  std::int64_t fingerprint = 0;
  std::from_chars(hex.data(), hex.data() + kHexDigits, fingerprint, 16);
  return fingerprint;
}

class HistoryBuilder {
 public:
  explicit HistoryBuilder(const Vault& vault) : vault_(vault) {}

  void add(const VoteRow& row) {
    if (row.count == 0) {
      ++unrated_rows_;
      return;
    }
    if (row.count > kMaxImportedCount) throw invalid("a count can be a billion at most.");
    if (row.time_ms.value_or(0) < 0) throw invalid("the time is before 1970.");
    if (history_.votes.size() == kMaxHistoryRows) {
      throw invalid(
          concat("there are more than ", kMaxHistoryRows, " rows; import the file in parts."));
    }
    if (row.is_verdict) verdicts_.add({row.model_a, row.model_b, row.outcome, row.count});
    history_.votes.push_back(
        {fingerprint_of(row, vault_), static_cast<std::int64_t>(row.count), row.time_ms.value_or(0),
         row.battle_id.empty() ? 0 : std::hash<std::string>()(row.battle_id),
         place_of_model(row.model_a), place_of_model(row.model_b), place_of_voter(row.voter),
         place_of_tags(row.tags), winner_of(row.outcome),
         static_cast<std::int8_t>(row.style.length), static_cast<std::int8_t>(row.style.markdown),
         row.is_distinct, row.is_verdict});
  }

  arena::VoteHistory finish(std::string file_name, std::vector<std::string> notes) && {
    if (unrated_rows_ > 0)
      notes.push_back(concat("Left out rows with a count of 0: ", unrated_rows_, "."));
    if (has_lost_tags_)
      notes.emplace_back(
          "Left out tags that are too long or too many, or hold a control character.");
    if (history_.votes.empty()) {
      throw invalid(concat(file_name, " has no votes between two different models.",
                           notes.empty() ? "" : " ", join(notes, " ")));
    }
    history_.file_name = std::move(file_name);
    history_.notes = std::move(notes);
    history_.judge_ratings = rating::Ratings(verdicts_.table(std::nullopt), {}).models();
    return std::move(history_);
  }

 private:
  using Places = boost::unordered_flat_map<std::string, std::uint32_t>;

  std::uint32_t place_of_model(const std::string& name) {
    const auto [found, is_new] = models_.try_emplace(name, models_.size());
    if (!is_new) return found->second;
    if (name.size() > kMaxImportedNameBytes || printable_line(name) != name) {
      throw invalid(concat("the name ", in_quotes(name), " must have at most ",
                           kMaxImportedNameBytes, " bytes, and no control character."));
    }
    history_.models.push_back(name);
    return found->second;
  }

  std::uint32_t place_of_voter(const std::string& name) {
    const auto [found, is_new] = voters_.try_emplace(name, voters_.size());
    if (is_new) history_.voters.push_back(name.empty() ? "" : vault_.pseudonym("imported:" + name));
    return found->second;
  }

  std::uint32_t place_of_tags(const Tags& given) {
    const auto [found, is_new] = tags_.try_emplace(given, tags_.size());
    if (is_new && history_.tags.emplace_back(tags_among(given)).size() < given.size())
      has_lost_tags_ = true;
    return found->second;
  }

  const Vault& vault_;
  arena::VoteHistory history_;
  rating::VoteBook verdicts_;
  Places models_;
  Places voters_;
  std::map<Tags, std::uint32_t> tags_;
  std::int64_t unrated_rows_ = 0;
  bool has_lost_tags_ = false;
};

}  // namespace

arena::VoteHistory read_vote_history(const fs::path& path, const Vault& vault) {
  const VoteParts parts{.style = true,
                        .time = true,
                        .identity = true,
                        .tags = true,
                        .tag_columns = {"language", "category", "arena"}};
  HistoryBuilder builder(vault);
  VoteFileFacts facts = read_vote_rows(path, parts, [&](const VoteRow& row) { builder.add(row); });
  return std::move(builder).finish(path.filename(), std::move(facts.notes));
}

}  // namespace corral::formats
