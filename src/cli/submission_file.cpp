#include "cli/submission_file.h"

// toml++ asserts on some malformed table headers, which it goes on to report properly.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/chaiverse_page.h"
#include "cli/text_file.h"

namespace corral::cli {
namespace {

constexpr std::size_t kMaxSubmissionFileBytes = 16'000'000;
// toml++ recurses once for each part of a dotted key, and sets no limit.
constexpr std::ptrdiff_t kMaxTomlDots = 4000;

std::string read_text(const fs::path& path) {
  TextFile file(path);
  std::string text;
  for (auto chunk = file.next_chunk(); !chunk.empty(); chunk = file.next_chunk()) {
    text += chunk;
    if (text.size() <= kMaxSubmissionFileBytes) continue;
    throw invalid(concat(path.filename().string(), " is too large for a submission: the limit is ",
                         human_bytes(kMaxSubmissionFileBytes), "."));
  }
  return text;
}

Json parse_toml(std::string_view text, const std::string& what) {
  if (std::ranges::count(text, '.') > kMaxTomlDots) {
    throw invalid(concat(what, ": it has more than ", kMaxTomlDots, " dots; use JSON."));
  }
  try {
    std::ostringstream json;
    json << toml::json_formatter(toml::parse(text));
    return parse_json(json.str(), what);
  } catch (const toml::parse_error& error) {
    throw invalid(
        concat(what, ": line ", error.source().begin.line, ": ", error.description(), "."));
  }
}

// The extension decides where it names a format; a page, or a pipe, has none that does.
Json parse_submission(std::string_view text, const fs::path& path) {
  const std::string name = path.filename();
  const std::string extension = ascii_lower(path.extension().string());
  const std::string_view content = trim(text);
  if (content.empty()) throw invalid(name + " is empty.");
  if (extension == ".toml") return parse_toml(text, name + " is not valid TOML");
  if (extension == ".json" || content.starts_with('{')) return parse_json(text, name);
  if (content.starts_with('<')) {
    throw invalid(name + " is HTML; open it in a browser, and copy all its text into a text file.");
  }
  if (auto submission = submission_from_page(text, name)) return *std::move(submission);
  return parse_toml(text, name + " is not JSON, a Chaiverse page or valid TOML");
}

}  // namespace

Json read_submission_file(const fs::path& path) {
  Json submission = parse_submission(read_text(path), path);
  const std::string name = path.filename();
  if (!submission.is_object()) {
    throw invalid(name + " must hold one object, such as {\"model_repo\": \"owner/name\"}.");
  }
  if (dump_json(submission).find(kUndecodable) != std::string::npos) {
    throw invalid(name + " has a value that is not UTF-8; save the file as UTF-8.");
  }
  return submission;
}

}  // namespace corral::cli
