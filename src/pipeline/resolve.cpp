#include "pipeline/resolve.h"

#include <algorithm>

#include "artifacts/origin.h"
#include "base/text.h"
#include "chat/presets.h"
#include "checkpoint/inspect.h"
#include "domain/conversation.h"
#include "pipeline/allowance.h"
#include "runtime/launch.h"
#include "serving/placement.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

// Makes an adapter's inspection that of the merged model. The base passes the same checks of
// access.
net::Task<> add_base(artifacts::Hub& hub, artifacts::Inspection& adapter,
                     const Principal& submitter, const Settings& settings) {
  const std::string& named = adapter.base_name.value();
  RepoName name = parse_repo_name(named, "The adapter's base");
  if (named.starts_with('/')) name.repo = co_await permitted_folder(named, submitter, settings);
  const artifacts::Inspection base =
      co_await artifacts::inspect(hub, name, artifacts::Wanted::kModel);
  if (base.base_name) throw invalid("The adapter's base, " + named + ", is itself an adapter.");
  adapter.config = base.config;
  adapter.source.base = {base.source};
  if (!adapter.chat_template) adapter.chat_template = base.chat_template;
}

net::Task<artifacts::Inspection> inspect_wanted(artifacts::Hub& hub, const Wanted& wanted,
                                                const Principal& submitter,
                                                const Settings& settings) {
  using enum artifacts::Wanted;
  artifacts::Inspection found;
  if (wanted.platform != Platform::kLlamaServer) {
    const artifacts::Wanted model = wanted.platform == Platform::kVllm ? kModelForVllm : kModel;
    found = co_await artifacts::inspect(hub, wanted.name,
                                        wanted.quantization.empty() ? kTokenizer : model);
    if (found.base_name) co_await add_base(hub, found, submitter, settings);
    co_return found;
  }
  // Prompts go to every platform as token ids, so Corral needs the tokenizer in a form that it
  // reads.
  Source weights = co_await artifacts::inspect_gguf(hub, wanted.name, wanted.quantization);
  const bool is_named = !wanted.tokenizer.repo.empty();
  try {
    found = co_await artifacts::inspect(hub, is_named ? wanted.tokenizer : wanted.name, kTokenizer);
  } catch (const Error& error) {
    if (is_named || error.kind() != ErrorKind::kInvalid) throw;
    throw invalid(
        concat(error.what(), " Set tokenizer_repo to the repo that the GGUF file was made from."));
  }
  weights.base.push_back(found.source);
  found.source = weights;
  co_return found;
}

std::vector<std::string> label_names(const Json& config, int count) {
  constexpr std::size_t kMaxLabelBytes = 60;
  const Json named = config.value("id2label", Json());
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i) {
    const auto found = named.find(std::to_string(i));
    const bool has_name = found != named.end() && found->is_string();
    names.push_back(has_name ? printable(utf8_prefix(found->get<std::string>(), kMaxLabelBytes))
                             : concat("LABEL_", i));
  }
  return names;
}

std::string native_gpu_name(const Context& context, const std::string& quantization) {
  if (context.settings.uses_cluster()) return "nvidia.com/gpu";
  const runtime::Gpu& largest = context.gpus.front();
  if (quantization == "fp8" && !largest.has_fp8) {
    throw invalid("The " + largest.name + " here has no FP8; use quantization int8.");
  }
  return largest.name;
}

// Returns the artifact's size.
std::uint64_t read_native_facts(const Context& context, const Json& config, Weights& weights) {
  const checkpoint::ModelSummary summary = checkpoint::summarize(config);
  const Settings& settings = context.settings;
  const std::uint64_t cache_mb = settings.workers.cache_mb;
  const auto device = settings.uses_cuda() ? checkpoint::Device::kCuda : checkpoint::Device::kCpu;
  const checkpoint::Footprint footprint = checkpoint::estimate_footprint(
      config, checkpoint::parse_quantization(weights.quantization, device),
      cache_mb > 0 ? std::optional(cache_mb << 20) : std::nullopt, device);
  weights.model = {.architecture = summary.architecture,
                   .context_length = summary.context_length,
                   .worker_memory_bytes = footprint.worker_memory_bytes,
                   .labels = label_names(config, summary.labels)};
  if (settings.uses_cuda()) weights.model.gpus[native_gpu_name(context, weights.quantization)] = 1;
  return footprint.artifact_bytes;
}

// Neither server says beforehand what memory it will take, so that is a guess.
std::uint64_t read_other_facts(const Context& context, const artifacts::Inspection& found,
                               Weights& weights) {
  constexpr std::uint64_t kVllmOverheadBytes = 4'000'000'000;
  const Settings& settings = context.settings;
  const std::uint64_t bytes = weights.source.bytes();
  ModelFacts& facts = weights.model;
  if (settings.uses_cluster() && settings.kubernetes.gpus > 0)
    facts.gpus["nvidia.com/gpu"] = settings.kubernetes.gpus;
  if (weights.platform == Platform::kLlamaServer) {
    facts.architecture = "GGUF";
    facts.worker_memory_bytes = 2 * bytes + 1'000'000'000;
    return bytes;
  }
  const Json& classes = member(found.config, "architectures");
  const Json name = classes.is_array() && !classes.empty() ? classes[0] : Json();
  facts.architecture = name.is_string() ? printable(utf8_prefix(name.get<std::string>(), 100)) : "";
  if (found.base_name || facts.architecture.ends_with("Classification")) {
    throw invalid("LoRA adapters and classifiers run only on the native platform.");
  }
  if (facts.architecture.empty()) throw invalid("config.json names no architecture.");
  facts.context_length = settings.limits.max_input_tokens + settings.limits.max_output_tokens;
  for (const Json* length :
       {&member(member(found.config, "text_config"), "max_position_embeddings"),
        &member(found.config, "n_positions"), &member(found.config, "max_position_embeddings")}) {
    if (length->is_number_unsigned() && *length < (1 << 30)) facts.context_length = *length;
  }
  if (!context.gpus.empty()) facts.gpus[context.gpus.front().name] = 1;
  facts.worker_memory_bytes = kVllmOverheadBytes + (facts.gpus.empty() ? bytes : 0);
  return bytes;
}

// By the listing, so nothing has been downloaded. Its sizes are a stranger's: their sum may not fit
// an integer.
void check_model_size(const Source& source, const Settings& settings) {
  double gb = 0;
  for (const Source* part : source.parts()) {
    for (const SourceFile& file : part->files) gb += static_cast<double>(file.bytes) / 1e9;
  }
  if (gb <= settings.limits.max_model_gb) return;
  throw invalid(concat("The model's files come to ", gb, " GB, and the limit is ",
                       settings.limits.max_model_gb, " GB (the setting limits.max_model_gb)."));
}

void check_room(const Context& context, const Weights& weights, std::uint64_t artifact_bytes) {
  if (const std::uint64_t budget = serving::memory_budget_bytes(context.settings);
      weights.model.worker_memory_bytes > budget) {
    throw invalid(concat("The model needs ", human_bytes(weights.model.worker_memory_bytes),
                         " of memory, and workers may use only ", human_bytes(budget),
                         " here (the setting workers.memory_mb)."));
  }
  if (context.artifacts.has(weights.artifact_id) || context.settings.uses_cluster()) return;
  std::uint64_t needed = artifact_bytes;
  for (const Source* part : weights.source.parts()) needed += part->is_folder() ? 0 : part->bytes();
  if (const std::uint64_t free = context.artifacts.folder().free_bytes(); needed > free) {
    throw invalid(concat("The model needs ", human_bytes(needed), " of disk to prepare, and ",
                         human_bytes(free), " is free."));
  }
}

std::optional<chat::Formatter> trained_formatter(const Json& config) {
  const std::string field = "corral_formatter";
  if (!config.contains(field)) return std::nullopt;
  Problems problems;
  chat::Formatter formatter = parse_formatter(config[field], problems, field);
  for (const std::string& problem : chat::formatter_problems(formatter)) {
    problems.push_back(concat(field, ".", problem));
  }
  throw_if_any(problems);
  return formatter;
}

}  // namespace

Asker the_operator() { return {{"admin", Role::kAdmin}, {.may_use_operator_token = true}}; }

net::Task<Resolved> resolve_weights(const Context& context, Asker asker, Wanted wanted) {
  const Settings& settings = context.settings;
  const bool is_native = wanted.platform == Platform::kNative;
  if (!is_native && settings.uses_cluster()) runtime::image_of(wanted.platform, settings);
  if (!is_native && !settings.uses_cluster()) runtime::installed_program(wanted.platform, settings);
  for (std::string* repo : {&wanted.name.repo, &wanted.tokenizer.repo}) {
    if (repo->starts_with('/')) *repo = co_await permitted_folder(*repo, asker.principal, settings);
  }
  artifacts::Hub hub(context.client, context.hub_options(asker.secrets));
  const artifacts::Inspection found =
      co_await inspect_wanted(hub, wanted, asker.principal, settings);
  check_model_size(found.source, settings);

  Resolved model{.chat_template = found.chat_template};
  Weights& weights = model.weights;
  weights = {
      .source = found.source, .quantization = wanted.quantization, .platform = wanted.platform};
  weights.artifact_id = artifacts::artifact_id(found.source, weights.recipe());
  if (wanted.quantization.empty()) co_return model;
  check_room(context, weights,
             is_native ? read_native_facts(context, found.config, weights)
                       : read_other_facts(context, found, weights));
  model.trained_with = trained_formatter(found.config);
  co_return model;
}

net::Task<Resolved> resolve_on_best_platform(const Context& context, Asker asker, Wanted natively) {
  if (has_gpus(context) && !context.settings.uses_cuda()) {
    const Wanted on_vllm{natively.name, "none", Platform::kVllm};
    try {
      co_return co_await resolve_weights(context, asker, on_vllm);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
    }
  }
  co_return co_await resolve_weights(context, asker, natively);
}

bool has_gpus(const Context& context) {
  return context.settings.uses_cluster() ? context.settings.kubernetes.gpus > 0
                                         : !context.gpus.empty();
}

std::string best_native_quantization(const Context& context) {
  const bool is_known = context.settings.uses_cuda() && !context.gpus.empty();
  return is_known && context.gpus.front().has_fp8 ? "fp8" : "int8";
}

ChosenFormatter choose_formatter(const Resolved& model) {
  if (model.trained_with) return {*model.trained_with, "using the one that it was trained with"};
  const chat::Preset* shown =
      model.chat_template ? chat::preset_shown_by(*model.chat_template) : nullptr;
  const chat::Preset& preset = shown != nullptr ? *shown : chat::preset_named(chat::kDefaultPreset);
  return {preset.formatter,
          concat("using ", preset.name,
                 shown != nullptr ? ", which the model's chat template shows" : ", the default")};
}

net::Task<Critic> resolve_critic(const Context& context, Asker asker, std::string name) {
  const std::optional<Submission> submitted = co_await context.database.read(
      [&](store::Sql& sql) { return store::find_submission(sql, name); });
  if (submitted && submitted->is_managed_by(asker.principal)) {
    if (submitted->spec.platform != Platform::kNative)
      throw invalid("Only a native submission can be named here.");
    co_return Critic{submitted->weights(), submitted->spec.formatter};
  }
  // Another's submission is only a name for its files, to which the asker needs access of their
  // own.
  const bool is_shown =
      submitted && submitted->spec.platform == Platform::kNative && !submitted->source.is_private;
  RepoName files = parse_repo_name(name, "Its name");
  if (is_shown) files = {submitted->source.location, submitted->source.commit};
  const std::string quantization = is_shown ? submitted->spec.quantization : "int8";
  const Wanted wanted{files, quantization};
  const Resolved model = co_await resolve_weights(context, asker, wanted);

  Critic critic{model.weights, choose_formatter(model).formatter};
  // Qwen3's reward and guard models have always seen an empty thought before an answer.
  if (!model.trained_with &&
      model.chat_template.value_or("").find("<think>") != std::string::npos) {
    critic.formatter.response_template += "<think>\n\n</think>\n\n";
  }
  if (is_shown) critic.formatter = submitted->spec.formatter;
  co_return critic;
}

}  // namespace corral::pipeline
