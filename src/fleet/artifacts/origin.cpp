#include "fleet/artifacts/origin.h"

#include <algorithm>

#include "base/file_limits.h"
#include "base/files.h"
#include "base/text.h"
#include "fleet/artifacts/gguf_files.h"
#include "fleet/artifacts/weights_header.h"
#include "inference/checkpoint/inspect.h"
#include "inference/checkpoint/repo_files.h"

namespace corral::artifacts {
namespace {

Source list_folder(const std::string& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) throw invalid("Cannot read the folder " + folder + ": " + error.message() + ".");
  Source source{.location = folder};
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_regular_file(error)) {
      source.files.push_back({entry.path().filename(), entry.file_size()});
    }
  }
  return source;
}

const SourceFile* file_named(const Source& source, std::string_view name) {
  const auto found = std::ranges::find(source.files, name, &SourceFile::name);
  return found == source.files.end() ? nullptr : &*found;
}

// Everything but the weights is read whole, by someone.
void check_listed_size(const SourceFile& file) {
  if (file.name.ends_with(".safetensors") || file.name.ends_with(".gguf")) return;
  const std::uint64_t limit =
      file.name == "tokenizer.json" ? kMaxTokenizerBytes : kMaxSmallFileBytes;
  if (file.bytes <= limit) return;
  throw invalid(file.name + " is larger than the limit of " + human_bytes(limit) + ".");
}

net::Task<std::optional<std::string>> read_small(Hub& hub, const Source& source, std::string name) {
  const SourceFile* file = file_named(source, name);
  if (file == nullptr) co_return std::nullopt;
  check_listed_size(*file);
  if (source.is_folder()) {
    co_return co_await net::blocking(
        [&] { return read_file(fs::path(source.location) / name, kMaxSmallFileBytes); });
  }
  net::Call call;
  call.max_reply_bytes = kMaxSmallFileBytes;
  co_return (co_await hub.get_file(source, *file, call)).body;
}

net::Task<Json> read_small_json(Hub& hub, const Source& source, std::string name) {
  const std::optional<std::string> text = co_await read_small(hub, source, name);
  if (!text) co_return Json();
  co_return co_await net::blocking([&] { return parse_json(*text, name); });
}

std::vector<std::string> tokenizer_files(const Source& source) {
  if (file_named(source, "tokenizer.json") == nullptr) {
    throw invalid(source.location + " has no tokenizer.json.");
  }
  return {"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
          "chat_template.jinja", "chat_template.json"};
}

net::Task<Source> list_files(Hub& hub, RepoName name) {
  if (!name.repo.starts_with('/')) co_return co_await hub.list(name);
  co_return co_await net::blocking([&] { return list_folder(name.repo); });
}

std::vector<std::string> names_in(const Source& source) {
  std::vector<std::string> names;
  names.reserve(source.files.size());
  for (const SourceFile& file : source.files) names.push_back(file.name);
  return names;
}

// Also proves that the largest of them can be read.
net::Task<Source> narrowed(Hub& hub, Source source, std::vector<std::string> needed) {
  std::vector<SourceFile>& files = source.files;
  std::erase_if(files, [&](const SourceFile& file) {
    return std::ranges::find(needed, file.name) == needed.end();
  });
  std::ranges::for_each(files, check_listed_size);
  std::ranges::sort(files, {}, &SourceFile::name);
  if (!source.is_folder()) {
    co_await hub.prove_access(source, *std::ranges::max_element(files, {}, &SourceFile::bytes));
  }
  co_return source;
}

}  // namespace

net::Task<Source> inspect_gguf(Hub& hub, RepoName name, std::string type) {
  const Source all = co_await list_files(hub, name);
  const std::vector<std::string> chosen = choose_gguf(names_in(all), type);
  for (const std::string& file : chosen) {
    // The name becomes a pod's argument, in which Kubernetes would fill in $(VARIABLE).
    if (file.find('$') != file.npos || printable_line(file) != file) {
      throw invalid("The GGUF file's name holds a $ or a control character; rename it.");
    }
  }
  co_return co_await narrowed(hub, all, chosen);
}

net::Task<Inspection> inspect(Hub& hub, RepoName name, Wanted wanted,
                              std::vector<std::string> extra_files) {
  const Source all = co_await list_files(hub, name);
  const std::vector<std::string> names = names_in(all);
  Inspection found;
  std::vector<std::string> needed;
  if (wanted == Wanted::kTokenizer) {
    needed = tokenizer_files(all);
  } else if (checkpoint::is_adapter(names)) {
    needed = checkpoint::needed_adapter_files(names);
    found.adapter_config =
        co_await read_small_json(hub, all, std::string(checkpoint::kAdapterConfigFile));
    found.base_name = checkpoint::adapter_base(found.adapter_config);
    found.adapter_header =
        co_await read_weights_header(hub, all, *file_named(all, checkpoint::kAdapterWeightsFile));
  } else {
    checkpoint::refuse_adapter_beside_model(names);
    Json index;
    if (checkpoint::is_sharded(names))
      index = co_await read_small_json(hub, all, std::string(checkpoint::kIndexFile));
    needed = checkpoint::needed_files(names, index);
    needed.insert(needed.end(), extra_files.begin(), extra_files.end());
    found.config = co_await read_small_json(hub, all, "config.json");
    checkpoint::refuse_other_named_weights(names, found.config);
  }
  found.source = co_await narrowed(hub, all, needed);
  for (const SourceFile& file : found.source.files)
    found.weight_bytes += file.name.ends_with(".safetensors") ? file.bytes : 0;
  found.template_files.jinja = co_await read_small(hub, all, "chat_template.jinja");
  found.template_files.tokenizer_config =
      co_await read_small_json(hub, all, "tokenizer_config.json");
  found.template_files.special_tokens =
      co_await read_small_json(hub, all, "special_tokens_map.json");
  found.template_files.processor_template =
      co_await read_small_json(hub, all, "chat_template.json");
  co_return found;
}

}  // namespace corral::artifacts
