#include "inference/checkpoint/repo_files.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/fields.h"
#include "base/file_limits.h"
#include "base/text.h"
#include "inference/checkpoint/config.h"

namespace corral::checkpoint {
namespace {

using Names = std::vector<std::string>;

// Each stays open while the model is read.
constexpr std::size_t kMaxShards = 512;

bool lists(const Names& files, std::string_view name) {
  return std::ranges::count(files, name) > 0;
}

bool lists_kind(const Names& files, std::string_view extension) {
  return std::ranges::any_of(files, [&](const auto& file) { return file.ends_with(extension); });
}

bool has_whole_model(const Names& files) {
  return lists(files, kWeightsFile) || lists(files, kIndexFile) ||
         lists(files, "pytorch_model.bin") || lists(files, "pytorch_model.bin.index.json");
}

bool is_plain_shard_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c != '/' && c != '\\'; };
  return name.ends_with(".safetensors") && !name.starts_with('.') &&
         std::ranges::all_of(name, is_plain);
}

Names indexed_shards(const Names& repo_files, const Json& index) {
  Fields fields(index, std::string(kIndexFile));
  const Json& map = fields.take("weight_map");
  fields.require(map.is_object() && !map.empty() && std::ranges::all_of(map, &Json::is_string),
                 "weight_map", "an object that gives each tensor's file");
  std::set<std::string> shards;
  for (const Json& shard : map) shards.insert(shard.get<std::string>());
  if (shards.size() > kMaxShards) {
    throw invalid(concat(kIndexFile, " names more than ", kMaxShards, " files."));
  }
  for (const std::string& shard : shards) {
    if (!is_plain_shard_name(shard)) {
      throw invalid(concat(kIndexFile, " names ", excerpt(shard),
                           ", which is not a safetensors file beside it."));
    }
    if (!lists(repo_files, shard)) {
      throw invalid(
          concat(kIndexFile, " names ", excerpt(shard), ", which the repo does not have."));
    }
  }
  return {shards.begin(), shards.end()};
}

Names with_companions(Names needed, const Names& repo_files) {
  for (const char* file : kCompanionFiles) {
    if (lists(repo_files, file)) needed.emplace_back(file);
  }
  return needed;
}

Error why_no_weights(const Names& files) {
  if (is_adapter(files)) {
    return invalid(
        "The repo holds only a LoRA adapter; merge it into its base with `corral quantize BASE DIR "
        "--lora ADAPTER` and submit that folder.");
  }
  if (lists_kind(files, ".safetensors")) {
    return invalid(concat("The repo's safetensors files are not in transformers' layout: it needs ",
                          kWeightsFile, " or ", kIndexFile, " at its top."));
  }
  if (lists_kind(files, ".gguf")) {
    return invalid(
        "The repo has only GGUF weights, which the native engine does not read; use the platform "
        "llama-server, or submit the safetensors repo that they were made from.");
  }
  for (const char* extension : {".bin", ".pt", ".pth", ".ckpt", ".pkl"}) {
    if (!lists_kind(files, extension)) continue;
    return invalid(
        "The repo has only pickled weights, which can run code and are never opened; save "
        "the model as safetensors.");
  }
  return invalid(
      concat("The repo has no weights: it needs ", kWeightsFile, " or ", kIndexFile, "."));
}

}  // namespace

void copy_companion_files(const fs::path& source, const fs::path& adapter,
                          const fs::path& destination) {
  for (const char* name : kCompanionFiles) {
    const bool adapter_has_it = !adapter.empty() && fs::is_regular_file(adapter / name);
    const fs::path file = (adapter_has_it ? adapter : source) / name;
    if (fs::is_regular_file(file))
      write_file(destination / name, read_file(file, kMaxTokenizerBytes));
  }
}

Listing::Listing(const fs::path& folder) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    // A broken link is simply not listed.
    if (std::error_code ignored; entry.is_regular_file(ignored)) {
      files.push_back(entry.path().filename().string());
    }
  }
  if (error) {
    throw invalid(concat("Cannot read the folder ", folder.string(), ": ", error.message(), "."));
  }
  if (is_sharded(files)) index = read_json(folder / kIndexFile);
}

bool is_sharded(const Names& repo_files) {
  return lists(repo_files, kIndexFile) && !lists(repo_files, kWeightsFile);
}

void refuse_adapter_beside_model(const Names& repo_files) {
  const bool has_adapter =
      lists(repo_files, kAdapterConfigFile) &&
      (lists(repo_files, kAdapterWeightsFile) || lists(repo_files, "adapter_model.bin"));
  if (!has_adapter || !has_whole_model(repo_files)) return;
  throw invalid(
      "The repo holds both a model and a LoRA adapter, and nothing says whether the adapter is "
      "merged already; to use the model as it is, remove adapter_config.json, or to apply the "
      "adapter, run `corral quantize FOLDER DIR --lora FOLDER` and use DIR.");
}

void refuse_other_named_weights(const Names& repo_files, const Json& config) {
  const Json& named = member(config, "transformers_weights");
  const std::string usual(is_sharded(repo_files) ? kIndexFile : kWeightsFile);
  if (!named.is_string() || named == usual || config.contains(kArtifactKey)) return;
  throw invalid(concat("The repo has ", usual, ", but transformers_weights in config.json names ",
                       excerpt(named.get<std::string>()),
                       "; remove that field, or save those weights with save_pretrained."));
}

Names weight_files(const Names& repo_files, const Json& index) {
  if (!is_sharded(repo_files) && !lists(repo_files, kWeightsFile)) throw why_no_weights(repo_files);
  if (!lists(repo_files, kConfigFile)) {
    throw invalid(
        "The repo has no config.json; save the model with transformers' save_pretrained.");
  }
  return is_sharded(repo_files) ? indexed_shards(repo_files, index) : Names{kWeightsFile};
}

Names needed_files(const Names& repo_files, const Json& index) {
  Names needed = weight_files(repo_files, index);
  if (!lists(repo_files, kTokenizerFile)) {
    throw invalid(
        "The repo has no tokenizer.json; add it by saving the model's tokenizer with "
        "transformers' save_pretrained.");
  }
  needed.emplace_back(kConfigFile);
  if (is_sharded(repo_files)) needed.emplace_back(kIndexFile);
  return with_companions(needed, repo_files);
}

bool is_adapter(const Names& repo_files) {
  return lists(repo_files, kAdapterConfigFile) && !has_whole_model(repo_files);
}

Names needed_adapter_files(const Names& repo_files) {
  Names needed = {std::string(kAdapterConfigFile), kAdapterWeightsFile};
  for (const std::string& file : needed) {
    if (lists(repo_files, file)) continue;
    throw invalid("The adapter has no " + file + "; save it with PEFT, as safetensors.");
  }
  return with_companions(needed, repo_files);
}

std::string adapter_base(const Json& adapter_config) {
  Fields fields(adapter_config, std::string(kAdapterConfigFile));
  std::string base = fields.text("base_model_name_or_path", "");
  fields.require(!base.empty(), "base_model_name_or_path", "the name of the base model");
  const std::string revision = fields.text("revision", "");
  return revision.empty() || base.starts_with('/') ? base : base + "@" + revision;
}

}  // namespace corral::checkpoint
