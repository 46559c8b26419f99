#include "app/cli/vllm_folder.h"

#include <algorithm>

#include "app/cli/model_folder.h"
#include "app/cli/vllm_recipe.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/weights.h"
#include "fleet/artifacts/download.h"
#include "inference/checkpoint/transformers_folder.h"

namespace corral::cli {
namespace {

// The name of the first file that the folder lacks, or has with other contents.
std::optional<std::string> first_difference(const Source& source, const fs::path& folder) {
  for (const SourceFile& file : source.files) {
    std::error_code unreadable;
    if (fs::file_size(folder / file.name, unreadable) != file.bytes ||
        artifacts::source_hash(folder / file.name, file.name) != file.hash) {
      return file.name;
    }
  }
  return std::nullopt;
}

fs::path rated_folder(const Source& source, const std::vector<std::string>& copies) {
  std::string faults;
  std::vector<std::string> places = copies;
  if (source.is_folder()) places.push_back(source.location);
  for (const std::string& place : places) {
    const auto different = first_difference(source, place);
    if (!different) return fs::absolute(place);
    faults += concat(" In ", place, ", ", *different,
                     fs::exists(fs::path(place) / *different) ? " has changed." : " is missing.");
  }
  if (!source.is_folder()) return cached_download(source);
  throw invalid(concat("The files that were rated came from ", source.location,
                       " on the server's machine.", faults, " Name a copy of them with --from."));
}

// Only the rated files are linked, since the folder may have gained others that would be read
// first.
fs::path linked_files(const Source& source, const std::vector<std::string>& copies,
                      const fs::path& links) {
  for (const SourceFile& file : source.files) {
    if (fs::path(file.name).filename() != file.name)
      throw invalid("The server named a file in another folder.");
  }
  const fs::path folder = rated_folder(source, copies);
  fs::create_directories(links);
  for (const SourceFile& file : source.files)
    fs::create_symlink(folder / file.name, links / file.name);
  return links;
}

void write_rated_weights(const Json& recipe, const std::vector<std::string>& copies,
                         const fs::path& folder) {
  const Source source = recipe.at("source");
  const fs::path links = folder / ".sources";
  const fs::path own = linked_files(source, copies, links / "own");
  if (!source.base.empty()) {
    checkpoint::write_merged(linked_files(source.base.front(), copies, links / "base"), own,
                             folder);
  } else if (recipe.at("platform") == kNative) {
    checkpoint::write_merged(own, {}, folder);
  } else {
    for (const SourceFile& file : source.files) {
      // A processor's own template would come before the one that was rated.
      if (file.name != "chat_template.json") fs::copy_file(own / file.name, folder / file.name);
    }
  }
  fs::remove_all(links);
}

}  // namespace

std::vector<std::string> write_vllm_folder(const Json& recipe, const fs::path& folder,
                                           const std::vector<std::string>& copies) {
  const bool is_private = recipe.at("source").get<Source>().has_private_part();
  VllmRecipe written;
  const auto fill = [&](const fs::path& part) {
    write_rated_weights(recipe, copies, part);
    written = vllm_recipe(recipe, part);
    for (const auto& [name, text] : written.files) write_file(part / name, text);
    fs::permissions(part / kServeScript,
                    fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
  };
  fill_folder(vacant_folder(folder), fill, is_private ? fs::perms::owner_all : fs::perms::all);
  return written.differences;
}

}  // namespace corral::cli
