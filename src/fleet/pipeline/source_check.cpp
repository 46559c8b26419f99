#include "fleet/pipeline/source_check.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

Risk risk_from(const Holding& holding, const Error& error) {
  std::string cause = error.what();
  if (holding.is_operators) {
    log_warning(concat("Checking the source of ", holding.description, ": ", cause));
    cause = "The server's log has the cause.";
  }
  if (error.kind() == ErrorKind::kInvalid) {
    return {Risk::Kind::kSourceGone, concat("Corral has the last copy of ", holding.description,
                                            ", and cannot fetch another. ", cause)};
  }
  return {Risk::Kind::kCheckFailed,
          concat("Could not check that ", holding.description, " can be fetched again. ", cause)};
}

bool needs_hub(const Holding& holding) {
  return !std::ranges::all_of(holding.weights.source.parts(), &Source::is_folder);
}

}  // namespace

std::optional<Risk> SourceCheck::risk_to(const std::vector<Holding>& holdings) const {
  std::optional<Risk> gravest;
  for (const Holding& holding : holdings) {
    const auto found = risks.find(holding.weights.artifact_id);
    const std::optional<Risk> risk =
        found != risks.end()
            ? found->second
            : Risk{Risk::Kind::kNotChecked,
                   concat("The source of ", holding.description, " has not been checked yet.")};
    if (risk && (!gravest || risk->kind < gravest->kind)) gravest = risk;
  }
  return gravest;
}

std::optional<Risk> SourceCheck::risk_to(store::Sql& sql, const Submission& submission) const {
  if (holdings_of(submission).empty()) return std::nullopt;
  return risk_to(sole_holdings_of(submission, store::unfinished_submissions(sql)));
}

jobs::Request check_request(const Holding& holding, const Secrets& secrets,
                            const Settings& settings) {
  jobs::Request request{.kind = jobs::Kind::kCheck,
                        .store = fs::absolute(settings.server.data),
                        .source = holding.weights.source,
                        .hub = hub_options(secrets, settings)};
  if (!secrets.may_use_operator_token) request.allowed_folders = settings.access.allowed_folders;
  return request;
}

net::Task<> check_source(const StageTools& tools, const Holding& holding) {
  Deployer& deployer = tools.deployer;
  const runtime::JobListener silent{[](std::string) -> net::Task<> { co_return; },
                                    [](double, const std::string&) {}};
  const Secrets secrets =
      holding.is_operators ? kOperator.secrets : Secrets::open(tools.vault, holding.sealed_secrets);
  // These are not the slots for preparing, so that a teardown never waits for a download.
  const net::Guard slot =
      co_await deployer.locks.lock("checking a source", tools.settings.pipeline.max_jobs);
  co_await deployer.runtime.run_job(check_request(holding, secrets, tools.settings), silent);
}

net::Task<SourceCheck> check_holdings(std::vector<Holding> holdings,
                                      std::function<net::Task<>(const Holding&)> check) {
  SourceCheck result;
  std::optional<Risk> hub_fault;
  for (const Holding& holding : holdings) {
    const std::string& id = holding.weights.artifact_id;
    if (result.risks.contains(id) && !result.risks[id]) continue;
    std::optional<Risk> risk = needs_hub(holding) ? hub_fault : std::nullopt;
    try {
      if (!risk) co_await check(holding);
    } catch (const Error& error) {
      risk = risk_from(holding, error);
    } catch (const std::exception& error) {
      if (net::is_cancellation(error)) throw;
      risk = risk_from(holding, internal(error.what()));
    }
    if (risk && risk->kind == Risk::Kind::kCheckFailed && needs_hub(holding)) hub_fault = risk;
    result.risks[id] = risk;
  }
  co_return result;
}

net::Task<SourceCheck> check_sources(const StageTools& tools, store::Database& database,
                                     Submission submission) {
  if (holdings_of(submission).empty()) co_return SourceCheck();
  const std::vector<Submission> all = co_await database.read(store::unfinished_submissions);
  const auto check = [&](const Holding& holding) -> net::Task<> {
    if (co_await may_be_stored(tools.deployer.catalog, holding.weights.artifact_id))
      co_await check_source(tools, holding);
  };
  co_return co_await check_holdings(sole_holdings_of(submission, all), check);
}

net::Task<bool> may_be_stored(artifacts::Catalog& catalog, std::string id) {
  if (fs::exists(catalog.folder().path(id))) co_return true;
  try {
    co_return co_await catalog.look_for(id);
  } catch (const Error&) {
    co_return true;
  }
}

void keep_files(store::Sql& sql, Submission& submission, const Risk& risk) {
  constexpr std::int64_t kCheckAgainMs = kHourMs;
  Lifecycle& life = submission.lifecycle;
  const bool is_gone = risk.kind == Risk::Kind::kSourceGone;
  life.teardown_due_ms = is_gone ? kNeverDue : now_ms() + kCheckAgainMs;
  store::update_submission(sql, submission);

  const std::string opening = is_gone ? "Its files are kept until a teardown is forced. "
                                      : "Its files are kept, and checked again every hour. ";
  const auto says_so = [&](const LogEntry& line) { return line.entry.starts_with(opening); };
  if (std::ranges::none_of(store::read_log(sql, submission.id, life.deployed_after_log), says_so))
    store::append_log(sql, submission.id, opening + risk.sentence, "WARNING");
}

}  // namespace corral::pipeline
