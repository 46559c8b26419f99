#include "pipeline/intake.h"

#include <algorithm>

#include "artifacts/origin.h"
#include "base/clock.h"
#include "base/text.h"
#include "chat/presets.h"
#include "checkpoint/inspect.h"
#include "net/url.h"
#include "serving/placement.h"
#include "serving/remote.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

bool is_within(const std::string& path, std::string root) {
  if (!root.ends_with('/')) root += '/';
  return (path + '/').starts_with(root);
}

// Returns the path with its links resolved.
std::string permitted_folder(const std::string& path, const Principal& submitter,
                             const Settings& settings) {
  std::error_code unreadable;
  std::string folder = fs::weakly_canonical(path, unreadable);
  if (unreadable) folder = fs::path(path).lexically_normal();
  if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  const auto allows = [&](const std::string& allowed) {
    const fs::path root = fs::canonical(allowed, unreadable);
    return !unreadable && is_within(folder, root);
  };
  if (!submitter.is_admin() && std::ranges::none_of(settings.access.allowed_folders, allows)) {
    throw forbidden("A folder needs the admin key, or a place under access.allowed_folders.");
  }
  return folder;
}

void check_endpoint(const std::string& address, const Principal& submitter,
                    const Settings& settings) {
  const auto url = net::parse_url(address);
  if (!url || url->has_extras) {
    throw invalid("endpoint_url must be an http or https address with no user name or query.");
  }
  const auto allows = [&](const std::string& allowed) {
    const auto root = net::parse_url(allowed);
    return root && root->origin() == url->origin() && is_within(url->path, root->path);
  };
  if (!submitter.is_admin() && std::ranges::none_of(settings.access.allowed_endpoints, allows)) {
    throw forbidden("An endpoint needs the admin key, or a place in access.allowed_endpoints.");
  }
}

void check_model(const Context& context, const Json& config, Submission& submission) {
  const checkpoint::ModelSummary summary = checkpoint::summarize(config);
  if (summary.is_classifier) {
    throw invalid(summary.architecture +
                  " is a classifier, and only chat models can be submitted.");
  }
  const int output_tokens = submission.spec.params.max_output_tokens;
  if (output_tokens >= summary.context_length) {
    throw invalid(concat("max_output_tokens (", output_tokens, ") leaves no room for a prompt in ",
                         "the model's context of ", summary.context_length, " tokens."));
  }
  const std::uint64_t cache_mb = context.settings.workers.cache_mb;
  const checkpoint::Footprint footprint = checkpoint::estimate_footprint(
      config, checkpoint::parse_quantization(submission.spec.quantization),
      cache_mb > 0 ? std::optional(cache_mb << 20) : std::nullopt);
  submission.model = {.architecture = summary.architecture,
                      .context_length = summary.context_length,
                      .worker_memory_bytes = footprint.worker_memory_bytes};

  if (const std::uint64_t budget = serving::memory_budget_bytes(context.settings);
      footprint.worker_memory_bytes > budget) {
    throw invalid(concat("The model needs ", human_bytes(footprint.worker_memory_bytes),
                         " of memory, and workers may use only ", human_bytes(budget),
                         " here (the setting workers.memory_mb)."));
  }
  if (context.artifacts.has(submission.artifact_id)) return;
  std::uint64_t needed = footprint.artifact_bytes;
  for (const Source* part : submission.source.parts())
    needed += part->is_folder() ? 0 : part->bytes();
  if (const std::uint64_t free = context.artifacts.free_bytes(); needed > free) {
    throw invalid(concat("The model needs ", human_bytes(needed), " of disk to prepare, and ",
                         human_bytes(free), " is free."));
  }
}

// Makes an adapter's inspection that of the merged model. The base passes the same checks of
// access.
net::Task<> add_base(artifacts::Hub& hub, artifacts::Inspection& adapter,
                     const Principal& submitter, const Settings& settings) {
  const std::string& named = adapter.base_name.value();
  const RepoName name = named.starts_with('/')
                            ? RepoName{permitted_folder(named, submitter, settings)}
                            : parse_repo_name(named, "The adapter's base");
  const artifacts::Inspection base =
      co_await artifacts::inspect(hub, name, artifacts::Wanted::kModel);
  if (base.base_name) throw invalid("The adapter's base, " + named + ", is itself an adapter.");
  adapter.config = base.config;
  adapter.source.base = {base.source};
  if (!adapter.chat_template) adapter.chat_template = base.chat_template;
}

// Returns the line for the log.
std::string choose_formatter(const std::optional<std::string>& chat_template, Spec& spec) {
  const chat::Preset* shown = chat_template ? chat::preset_shown_by(*chat_template) : nullptr;
  const chat::Preset& preset = shown != nullptr ? *shown : chat::preset_named(chat::kDefaultPreset);
  spec.formatter = preset.formatter;
  return concat("No formatter was given; using ", preset.name,
                shown != nullptr ? ", which the model's chat template shows." : ", the default.");
}

std::string describe_origin(const Submission& submission) {
  if (!submission.is_native()) return "served by a remote endpoint";
  const Source& source = submission.source;
  return concat(source.base.empty() ? "" : "a LoRA adapter to merge into its base, a ",
                submission.model.architecture, ", ", human_bytes(source.bytes()),
                source.is_folder() ? ", from a folder" : ", at commit " + source.commit);
}

std::vector<std::string> warnings_for(const Spec& spec) {
  std::vector<std::string> warnings = chat::formatter_warnings(spec.formatter);
  if (const auto unapplied = serving::unapplied_settings(spec); !unapplied.empty()) {
    warnings.push_back("The endpoint's API has no place for " + join(unapplied, ", ") + ".");
  }
  return warnings;
}

}  // namespace

net::Task<std::string> submit(const Context& context, Principal submitter, Json body) {
  const Settings& settings = context.settings;
  SubmissionRequest request = parse_submission_request(body, settings.limits);
  request.secrets.may_use_operator_token = submitter.is_admin();
  Submission submission{.owner = submitter.name,
                        .is_internal = submitter.is_internal,
                        .spec = request.spec,
                        .sealed_secrets = context.vault.seal_secrets(request.secrets)};
  Spec& spec = submission.spec;
  if (!submission.is_native()) check_endpoint(spec.endpoint.url, submitter, settings);

  std::string name = spec.model_repo;
  artifacts::Inspection found;
  if (request.source.repo.starts_with('/')) {
    request.source.repo = permitted_folder(request.source.repo, submitter, settings);
    const fs::path given = fs::path(name + "/").lexically_normal().parent_path();
    if (submission.is_native()) name = given.filename();
  }
  if (!request.source.repo.empty()) {
    artifacts::Hub hub(context.client, context.hub_options(request.secrets));
    found = co_await artifacts::inspect(
        hub, request.source,
        submission.is_native() ? artifacts::Wanted::kModel : artifacts::Wanted::kTokenizer);
    if (found.base_name) co_await add_base(hub, found, submitter, settings);
    submission.source = found.source;
    submission.artifact_id = artifacts::artifact_id(found.source, spec.quantization);
  }
  if (submission.is_native()) check_model(context, found.config, submission);
  const std::string choice =
      request.has_formatter ? "" : choose_formatter(found.chat_template, spec);

  co_await context.database.write([&](store::Sql& sql) {
    submission.created_ms = submission.status_ms = now_ms();
    submission.status_reason = "submitted by " + submitter.name;
    store::insert_submission(sql, submission, name);
    const std::string& id = submission.id;
    store::append_log(sql, id, concat("Accepted ", name, ": ", describe_origin(submission), "."));
    if (!choice.empty()) store::append_log(sql, id, choice);
    for (const std::string& warning : warnings_for(spec)) {
      store::append_log(sql, id, warning, "WARNING");
    }
  });
  co_return submission.id;
}

}  // namespace corral::pipeline
