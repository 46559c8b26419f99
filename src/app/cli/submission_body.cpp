#include "app/cli/submission_body.h"

#include "app/formats/submission_file.h"
#include "base/files.h"
#include "base/text.h"

namespace corral::cli {
namespace {

std::string repo_or_absolute(const std::string& name) {
  std::error_code unreadable;
  if (!fs::is_directory(name, unreadable) && !name.starts_with('.')) return name;
  return fs::absolute(name).lexically_normal();
}

}  // namespace

Json submission_body(const std::string& source) {
  std::error_code unreadable;
  const std::string extension = ascii_lower(fs::path(source).extension().string());
  const bool named_as_file =
      extension == ".json" || extension == ".toml" || extension == ".txt" || extension == ".html";
  if (!fs::is_directory(source, unreadable) && (named_as_file || fs::exists(source, unreadable))) {
    return formats::read_submission_file(source);
  }
  return {{"model_repo", source}};
}

void make_folders_absolute(Json& body) {
  const Json platform = body.value("platform", Json());
  const bool is_remote =
      platform.is_string() && ascii_lower(platform.get<std::string>()) == "remote";
  for (const std::string field : {"model_repo", "tokenizer_repo", "reward_repo"}) {
    if (field == "model_repo" && is_remote) continue;  // only a name
    if (body.value(field, Json()).is_string()) body[field] = repo_or_absolute(body[field]);
  }
}

}  // namespace corral::cli
