#include "app/api/recipe.h"
#include "app/api/routes.h"
#include "base/text.h"

namespace corral::api {
namespace {

using pipeline::Command;

net::Task<net::Response> submit(const net::Request& request, const Access& access,
                                pipeline::Intake& intake) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  access.rates().count_submission(caller);
  const Json body = request.json();
  if (request.path.starts_with("/models/submit_function") || body.contains("function")) {
    throw invalid(
        "Corral runs no submitted code; serve the function behind an OpenAI-compatible endpoint, "
        "and submit that with platform \"remote\".");
  }
  const pipeline::Intake::Options options{query_flag(request, "dryrun"),
                                          query_flag(request, "reuse")};
  const std::string id = co_await intake.submit(caller, body, options);
  co_return net::json_response({{"submission_id", id.empty() ? Json() : Json(id)}});
}

net::Task<net::Response> submit_blend(const net::Request& request, const Access& access,
                                      pipeline::Intake& intake) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  access.rates().count_submission(caller);
  if (query_flag(request, "dryrun")) throw invalid("A blend has no dry run.");
  const std::string id = co_await intake.submit_blend(caller, request.json());
  co_return net::json_response({{"submission_id", id}});
}

// An app gets no name, which might be a private repo's.
Json listed_details(const Submission& one, const Principal& caller,
                    const arena::Standings& standings) {
  const Spec& spec = one.spec;
  Json details = {
      {"name", spec.model_name.empty() ? short_name_of(spec.model_repo) : spec.model_name},
      {"model_size", nullptr},
      {"status", one.lifecycle.status},
      {"celo_rating", standings.rating_of(one.id)}};
  if (!one.is_managed_by(caller)) {
    details["name"] = one.id;
  } else if (const Weights* weights = one.weights(); weights && weights->model.parameters) {
    details["model_size"] = model_size(*weights->model.parameters);
  }
  return details;
}

net::Task<net::Response> list_submissions(const net::Request& request, const Access& access,
                                          arena::Insights& insights) {
  const Principal caller = co_await access.require_any_key(request);
  const auto roster = co_await insights.roster();
  arena::StandingsPtr standings;
  if (query_flag(request, "details")) standings = co_await insights.standings();
  Json statuses = Json::object();
  for (const Submission& one : roster->submissions) {
    const bool can_chat = caller.role == Role::kApp && one.is_serving() && !one.is_classifier();
    if (!can_chat && !one.is_managed_by(caller)) continue;
    statuses[one.id] =
        standings ? listed_details(one, caller, *standings) : Json(one.lifecycle.status);
  }
  co_return net::json_response(statuses);
}

enum class Shown { kRecord, kFlagged, kRecipe };

template <Shown kShown>
net::Task<net::Response> show_submission(const net::Request& request, const Access& access,
                                         const Directory& directory, const Details& details) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  Submission submission = co_await directory.named(request.params.at("id"), caller);
  if (!submission.is_managed_by(caller)) {
    throw forbidden("Only its developer or an admin can read " + request.params.at("id") + ".");
  }
  Json reply;
  if constexpr (kShown == Shown::kRecipe) {
    reply = recipe_json(submission);
  } else if constexpr (kShown == Shown::kFlagged) {
    reply["flagged"] = co_await details.flagged_replies(submission.id);
  } else {
    reply = co_await details.full_record(submission, query_count(request, "logs_after"), caller);
  }
  co_return net::json_response(reply);
}

net::Task<net::Response> run_command(Command command, const net::Request& request,
                                     const Access& access, pipeline::Commands& commands) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  if (command == Command::kRedeploy) access.rates().count_submission(caller);
  const bool is_forced = command == Command::kTeardown && query_flag(request, "force");
  const Submission changed =
      co_await commands.apply(request.params.at("id"), command, caller, is_forced);
  co_return net::json_response(
      {{"submission_id", changed.id}, {"status", changed.lifecycle.status}});
}

pipeline::EvaluationRequest evaluation_request_in(const net::Request& request) {
  constexpr int kMost = pipeline::EvaluationRequest::kMostProfileRequests;
  pipeline::EvaluationRequest asked;
  if (request.query.contains("only")) {
    asked.only = named<pipeline::EvaluationPart>(net::lookup(request.query, "only"));
    if (!asked.only) throw invalid("only must be safety or profile.");
  }
  if (request.query.contains("profile_requests")) {
    asked.profile_requests =
        parse_number<int>(net::lookup(request.query, "profile_requests")).value_or(0);
    if (asked.profile_requests < 1 || asked.profile_requests > kMost)
      throw invalid(concat("profile_requests must be a whole number from 1 to ", kMost, "."));
  }
  return asked;
}

net::Task<net::Response> evaluate(const net::Request& request, const Access& access,
                                  pipeline::Commands& commands, const Records& records) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  const bool is_dry_run = query_flag(request, "dryrun");
  if (!is_dry_run) access.rates().count_submission(caller);
  const pipeline::Evaluators evaluators{records.scorer, records.profiler};
  const pipeline::Commands::Evaluating result = co_await commands.evaluate(
      request.params.at("id"), caller, evaluation_request_in(request), evaluators, is_dry_run);
  co_return net::json_response({{"submission_id", result.submission.id},
                                {"status", result.submission.lifecycle.status},
                                {"dryrun", is_dry_run},
                                {"max_endpoint_requests", result.most_requests}});
}

}  // namespace

void add_submission_routes(net::Router& router, const Access& access, pipeline::Intake& intake,
                           pipeline::Commands& commands, const Directory& directory,
                           const Details& details, arena::Insights& insights) {
  router.add("POST", "/models/submit", bound(submit, access, intake));
  router.add("POST", "/models/submit_function", bound(submit, access, intake));
  router.add("POST", "/models/submit_blend", bound(submit_blend, access, intake));
  router.add("GET", "/models", bound(list_submissions, access, insights));
  router.add("GET", "/models/{id}",
             bound(show_submission<Shown::kRecord>, access, directory, details));
  router.add("GET", "/models/{id}/flagged",
             bound(show_submission<Shown::kFlagged>, access, directory, details));
  router.add("GET", "/models/{id}/recipe",
             bound(show_submission<Shown::kRecipe>, access, directory, details));
  const auto add = [&](const std::string& name, const net::Handler& handler) {
    router.add("POST", "/models/{id}/" + name, handler);
    // Chai's client sends these as GET. That is safe, since no cookie can authorise them.
    if (name == "deactivate" || name == "redeploy" || name == "teardown" || name == "evaluate")
      router.add("GET", "/models/{id}/" + name, handler);
  };
  for (const std::string name : Names<Command>::kAll)
    add(name, bound(std::bind_front(run_command, named<Command>(name).value()), access, commands));
  add("evaluate", bound(evaluate, access, commands, details.records));
}

}  // namespace corral::api
