// The forms that make a submission or a blend, and the first one's preview of a prompt.
#include "app/web/fields.h"
#include "app/web/visit.h"
#include "domain/conversation.h"
#include "domain/format.h"
#include "fleet/pipeline/defaults.h"
#include "inference/chat/presets.h"

namespace corral::web {
namespace {

// The part of a record that a submission's body takes.
Json resubmitted(const Json& record, const Submission& original, bool is_own) {
  Json body = submission_body_in(record);
  body["generation_params"] = known_settings(record, "generation_params");
  // What others see of a folder or a private repo is no name to submit.
  const auto is_known = [&](const Source& source) {
    return is_own || !(source.is_private || source.is_folder());
  };
  if (original.weights() && !is_known(original.weights()->source)) body.erase("model_repo");
  // The default may have changed, and has templates of its own.
  const std::string& reward = original.spec.reward_repo;
  if (reward == kNoReward) body["reward_repo"] = reward;
  if (reward != kDefaultReward && original.reward && is_known(original.reward->weights.source)) {
    body["reward_repo"] = is_own ? reward : original.reward->weights.source.location;
    if (record.contains("reward_formatter")) body["reward_formatter"] = record["reward_formatter"];
  }
  return body;
}

// A deployed submission whose tokenizer is that repo's, and which the viewer may know of.
const Submission* tokenizer_lender(const Visit& visit, const arena::Roster& roster,
                                   const std::string& repo) {
  const auto found = std::ranges::find_if(roster.submissions, [&](const Submission& submission) {
    if (!submission.is_serving() || !submission.files()) return false;
    const Source& source = submission.files()->source;
    return source.location == repo.substr(0, repo.find('@')) &&
           (visit.manages(submission) || !(source.is_private || source.is_folder()));
  });
  return found == roster.submissions.end() ? nullptr : &*found;
}

}  // namespace

net::Task<Json> submit_page(const Visit& visit) {
  visit.require(Role::kDeveloper, "submit a model");
  const GenerationLimits& limits = visit.settings.limits;
  Json data{{"title", "Submit a model"}, {"original", nullptr}, {"filled", Json::object()}};
  data["defaults"] = GenerationParams();
  data["limits"] = {{"max_input_tokens", limits.max_input_tokens},
                    {"max_output_tokens", limits.max_output_tokens},
                    {"best_of", limits.best_of}};
  for (const platforms::Platform* platform : platforms::all_platforms()) {
    data["platforms"].push_back({{"name", platform->traits.name},
                                 {"label", platform->traits.label},
                                 {"takes_tokenizer_repo", platform->traits.takes_tokenizer_repo}});
  }
  for (const chat::Preset& preset : chat::presets()) {
    data["presets"].push_back(
        {{"name", preset.name}, {"formatter", format_json(preset.formatter)}});
  }
  if (const std::string id = visit.query("from"); !id.empty()) {
    Submission original = co_await visit.submission(id);
    Json record = co_await visit.full_record(original);
    refuse_if_imported(original);
    if (original.is_blend()) throw invalid("That is a blend; resubmit it from its own page.");
    data["filled"] = resubmitted(record, original, visit.manages(original));
    data["original"] = std::move(record);
  }
  co_return data;
}

net::Task<Json> blend_page(const Visit& visit) {
  visit.require(Role::kDeveloper, "make a blend");
  std::vector<std::string> chosen;
  std::string name;
  if (const std::string id = visit.query("from"); !id.empty()) {
    const Submission original = co_await visit.submission(id);
    for (const Submission& member : original.members()) chosen.push_back(member.id);
    name = original.spec.model_name;
  }
  const auto roster = co_await visit.insights.roster();
  const arena::StandingsPtr standings = co_await visit.insights.standings();
  Json candidates = Json::array();
  for (const Submission& submission : roster->submissions) {
    const bool is_chosen = std::ranges::count(chosen, submission.id) > 0;
    if (!(is_chosen || submission.is_serving()) || !visit.manages(submission)) continue;
    if (submission.is_blend() || submission.is_classifier()) continue;
    Json& candidate = candidates.emplace_back(visit.mention(submission));
    candidate["rating"] = standings->rating_of(submission.id);
    candidate["is_chosen"] = is_chosen;
    candidate["turns"] = is_chosen ? std::ranges::count(chosen, submission.id) : 1;
  }
  co_return Json{{"title", "Make a blend"}, {"candidates", candidates}, {"name", name}};
}

net::Task<Json> prompt_preview(const Visit& visit, const auth::Access& access,
                               artifacts::Catalog& catalog, serving::Replier& replier) {
  co_await access.require(visit.request, Role::kDeveloper);
  const Json body = visit.request.json();
  const chat::Conversation conversation =
      parse_requested_conversation(body.value("conversation", Json()));
  const bool is_remote = optional_string(body, "platform") == "remote";
  const std::string repo =
      optional_string(body, is_remote ? "tokenizer_repo" : "model_repo").value_or("");
  // The rest of the form may be half written.
  Json fields{{"model_repo", "preview"}};
  for (const char* name : {"formatter", "chat_template_kwargs", "generation_params"})
    fields[name] = member(body, name);
  pipeline::SubmissionRequest request =
      pipeline::parse_submission_request(fields, visit.settings.limits);
  if (is_remote) request.endpoint = {.api = optional_string(body, "endpoint_api").value_or("chat")};

  const auto roster = co_await visit.insights.roster();
  const Submission* lender = tokenizer_lender(visit, *roster, repo);
  const Weights* files =
      lender != nullptr && catalog.has(lender->files()->artifact_id) ? lender->files() : nullptr;
  const ModelFacts facts = files != nullptr && !is_remote ? files->model : ModelFacts();
  fs::path folder;
  if (files != nullptr) folder = co_await catalog.small_files(files->artifact_id);
  const Spec spec = co_await net::blocking([&] {
    // Until the model's files are here, its template is taken to be there but unseen.
    std::optional<chat::ChatTemplate> own = chat::ChatTemplate();
    if (files != nullptr) own = chat::TemplateFiles::in_folder(folder).chat_template();
    return pipeline::spec_for(request, own, facts, visit.settings);
  });
  serving::ChatModel draft{.params = spec.params,
                           .tokenizer_id = files != nullptr ? files->artifact_id : "",
                           .context_length = facts.context_length};
  draft.set_format(spec.formatter);
  const auto* formatter = std::get_if<chat::Formatter>(&spec.formatter);
  const bool is_unseen =
      formatter == nullptr && !std::get<chat::ChatTemplate>(spec.formatter).is_at_hand();
  if (is_remote) draft.place = serving::AtEndpoint{*request.endpoint};
  if (is_unseen) draft.place = serving::AtEndpoint{};

  const serving::Answer answer = co_await replier.preview(draft, conversation);
  Json reply{{"model_input", answer.model_input},
             {"input_tokens", answer.input_tokens},
             {"budget", draft.prompt_budget()},
             {"is_estimate", draft.tokenizer_id.empty()},
             {"params", spec.params},
             {"best_of_needs_reward", spec.best_of_needs_reward},
             {"notes", Json::array()},
             {"warnings", describe_cut(answer.cut)}};
  if (formatter != nullptr) {
    for (const std::string& warning : chat::formatter_warnings(*formatter))
      reply["warnings"].push_back(warning);
  }
  if (is_unseen) {
    reply["notes"].push_back(
        is_remote ? "These are the messages that the endpoint's own chat template will get."
                  : "These are the messages that the model's own chat template will get. A model "
                    "with none gets pygmalion.");
  } else if (!request.formatter) {
    reply["notes"].push_back(pipeline::describe_default_format(spec.formatter));
  }
  co_return reply;
}

}  // namespace corral::web
