#include "fleet/pipeline/resolver.h"

#include "base/text.h"
#include "domain/format.h"
#include "fleet/capacity/capacity.h"
#include "fleet/pipeline/allowance.h"
#include "fleet/pipeline/holdings.h"
#include "inference/checkpoint/served_adapter.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

// Makes an adapter's inspection that of the merged model. The base passes the same checks of
// access.
net::Task<> add_base(artifacts::Hub& hub, artifacts::Inspection& adapter,
                     const Principal& submitter, const Settings& settings,
                     const platforms::Platform& platform) {
  const std::string& named = adapter.base_name.value();
  RepoName name = parse_repo_name(named, "The adapter's base");
  if (named.starts_with('/')) name.repo = co_await permitted_folder(named, submitter, settings);
  const platforms::ModelRequest request{name};
  const artifacts::Inspection base = co_await platform.inspect(hub, request);
  if (base.base_name) throw invalid("The adapter's base, " + named + ", is itself an adapter.");
  adapter.config = base.config;
  adapter.weight_bytes = base.weight_bytes;
  adapter.source.base = {base.source};
  adapter.template_files.complete_from(base.template_files);
}

// Turns the estimate of a merged model into that of an adapter beside its base, if it can run so. A
// pod cannot be given more files once it has started.
void share_base(const artifacts::Inspection& found, const Host& host, bool is_wanted,
                Weights& weights) {
  const auto size = checkpoint::plain_adapter_size(found.adapter_config, found.adapter_header);
  const std::optional<std::uint64_t> bytes =
      size && is_wanted && !host.is_cluster
          ? platforms::platform_of(weights).adapter_bytes(found, weights, size->parameters)
          : std::nullopt;
  if (size && bytes) {
    weights.model.adapter_rank = size->rank;
    weights.model.base_memory_bytes = std::exchange(weights.model.worker_memory_bytes, *bytes);
  } else if (weights.platform != kNative) {
    throw invalid(
        "This adapter has to be merged into its base, which only the native platform does.");
  }
}

// By the listing, so nothing has been downloaded. Its sizes are a stranger's: their sum may not fit
// an integer.
void check_model_size(const Source& source, double max_gb) {
  double gb = 0;
  for (const Source* part : source.parts()) {
    for (const SourceFile& file : part->files) gb += static_cast<double>(file.bytes) / 1e9;
  }
  if (gb <= max_gb) return;
  throw invalid(concat("The model's files come to ", gb, " GB, and the limit is ", max_gb,
                       " GB (the setting limits.max_model_gb)."));
}

std::optional<chat::Format> trained_format(const Json& config) {
  const std::string field = "corral_formatter";
  if (!config.contains(field)) return std::nullopt;
  Problems problems;
  chat::Format format = parse_format(config[field], problems, field);
  throw_if_any(problems);
  return format;
}

// The authors of Skywork's reward models say to leave the system turn out, so the memory joins the
// user's first message.
chat::Format as_trained(const chat::Format& format, const Source& source) {
  const auto* own = std::get_if<chat::ChatTemplate>(&format);
  if (own == nullptr ||
      ascii_lower(short_name_of(source.location)).find("skywork-reward") == std::string::npos) {
    return format;
  }
  chat::ChatTemplate::Definition definition = own->definition();
  definition.takes_system_turn = false;
  return chat::ChatTemplate(std::move(definition));
}

}  // namespace

artifacts::HubOptions hub_options(const Secrets& secrets, const Settings& settings) {
  const bool borrows = secrets.hub_token.empty() && secrets.may_use_operator_token;
  return {artifacts::hub_endpoint(), borrows ? artifacts::operator_hub_token() : secrets.hub_token,
          settings.pipeline.stall_timeout_s};
}

net::Task<Resolved> Resolver::resolve(Requester requester, platforms::ModelRequest request) {
  Weights weights{.quantization = request.quantization, .platform = request.platform};
  const platforms::Platform& platform = platforms::platform_of(weights);
  runtime.check_installed(platform);
  for (std::string* repo : {&request.name.repo, &request.tokenizer.repo}) {
    if (repo->starts_with('/'))
      *repo = co_await permitted_folder(*repo, requester.principal, settings);
  }
  artifacts::Hub hub(client, hub_options(requester.secrets, settings));
  net::Task<artifacts::Inspection> inspecting =
      weights.is_only_tokenizer()
          ? artifacts::inspect(hub, request.name, artifacts::Wanted::kTokenizer)
          : platform.inspect(hub, request);
  artifacts::Inspection found = co_await std::move(inspecting);
  if (found.base_name) co_await add_base(hub, found, requester.principal, settings, platform);
  check_model_size(found.source, settings.limits.max_model_gb);

  weights.source = found.source;
  std::uint64_t artifact_bytes = 0;
  if (!weights.is_only_tokenizer()) artifact_bytes = platform.estimate(found, host, weights);
  if (found.base_name) share_base(found, host, request.may_share_base, weights);
  platforms::name_artifacts(weights);
  if (!weights.is_only_tokenizer()) {
    capacity::check_fits(weights, host);
    check_disk(weights.is_adapter() ? weights.base() : weights, artifact_bytes);
  }
  co_return Resolved{weights, found.template_files.chat_template(), trained_format(found.config)};
}

void Resolver::check_disk(const Weights& weights, std::uint64_t artifact_bytes) const {
  if (catalog.has(weights.artifact_id) || host.is_cluster) return;
  std::uint64_t needed = artifact_bytes;
  for (const Source* part : weights.source.parts()) needed += part->is_folder() ? 0 : part->bytes();
  if (const std::uint64_t free = catalog.folder().free_bytes(); needed > free) {
    throw invalid(concat("The model needs ", human_bytes(needed), " of disk to prepare, and ",
                         human_bytes(free), " is free."));
  }
}

net::Task<Resolved> Resolver::resolve_on_best_platform(Requester requester,
                                                       platforms::ModelRequest natively) {
  for (const platforms::Platform* platform : platforms::all_platforms()) {
    const platforms::Traits& traits = platform->traits;
    if (!traits.is_default_on_gpus || !host.has_gpus() || host.native_uses_cuda) continue;
    const platforms::ModelRequest there{.name = natively.name,
                                        .quantization = traits.default_quantization,
                                        .platform = traits.name,
                                        .may_share_base = natively.may_share_base};
    try {
      co_return co_await resolve(requester, there);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
    }
  }
  co_return co_await resolve(requester, natively);
}

net::Task<ScoringModel> Resolver::resolve_scoring_model(Requester requester, std::string name,
                                                        std::optional<chat::Format> asked) {
  const std::optional<Submission> submitted =
      co_await database.read([&](store::Sql& sql) { return store::find_submission(sql, name); });
  const Weights* native =
      submitted && submitted->platform() == kNative ? submitted->weights() : nullptr;
  const bool is_own = submitted && submitted->is_managed_by(requester.principal);
  if (is_own && native == nullptr) throw invalid("Only a native submission can be named here.");
  // Another's submission is only a name for its files, to which the requester needs access of their
  // own.
  const bool is_shown = native != nullptr && !native->source.is_private;
  // So is their own, once it has let go of a private repo's files.
  const bool has_lapsed = is_own && !requester.principal.is_admin() &&
                          native->source.has_private_part() &&
                          !has_proved_access(submitted->lifecycle);
  Resolved model;
  if (is_own && !has_lapsed) {
    model.weights = native->is_adapter() ? native->merged() : *native;
    if (native->is_adapter()) platforms::name_artifacts(model.weights);
  } else {
    platforms::ModelRequest request{parse_repo_name(name, "Its name"), "int8"};
    if (is_shown || has_lapsed)
      request = {{native->source.location, native->source.commit}, native->quantization};
    model = co_await resolve(requester, request);
  }
  if (is_own || is_shown) {
    model.trained_format = submitted->spec.formatter;
    const auto* own = std::get_if<chat::ChatTemplate>(&submitted->spec.formatter);
    if (own != nullptr) model.chat_template = *own;
  }
  if (!asked) asked = model.trained_format;
  const chat::Format format =
      co_await net::blocking([&] { return choose_format(asked, model.chat_template); });
  co_return ScoringModel{model.weights, as_trained(format, model.weights.source)};
}

}  // namespace corral::pipeline
