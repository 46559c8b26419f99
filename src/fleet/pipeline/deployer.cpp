#include "fleet/pipeline/deployer.h"

#include <algorithm>

namespace corral::pipeline {

net::Task<> Deployer::run_step(Preparation& preparation, jobs::Kind step) {
  using enum jobs::Kind;
  Weights& weights = preparation.weights;
  const std::string& id = weights.artifact_id;
  const auto take_job_slot = [&] { return locks.lock("preparing", settings.pipeline.max_jobs); };
  const auto folders = std::ranges::count_if(weights.source.parts(), &Source::is_folder);
  const bool has_downloads = folders < std::ssize(weights.source.parts());
  if (step == kFetch && folders > 0 && !co_await catalog.look_for(id)) {
    net::Guard slot;  // a second try has one already, and must not wait for another
    if (!preparation.job_slot) slot = co_await take_job_slot();
    const Json hashed = co_await run_job(preparation, kHash);
    slot.reset();
    weights.source = hashed.get<Source>();
    platforms::name_artifacts(weights);
    co_await preparation.on_hashed(weights);
  }
  if (!preparation.turn) {
    if (locks.is_held(id)) {
      co_await preparation.listener.on_log(
          "Waiting: another submission is preparing the same weights.");
    }
    preparation.turn = co_await locks.lock(id);
  }
  if (co_await catalog.look_for(id)) {
    if (step == kStore && !preparation.has_made_it)
      co_await preparation.listener.on_log("Reusing artifact " + id + ".");
    co_return;
  }
  // A pod's disk lasts for one job, and no pod can read the server's folders.
  const bool is_in_pod = host.is_cluster && folders == 0;
  if (step == kFetch && !has_downloads) co_return;
  if (!preparation.job_slot) preparation.job_slot = co_await take_job_slot();
  co_await run_job(preparation, is_in_pod ? kPrepare : step);
  preparation.has_made_it = true;
  if (is_in_pod || step == kStore) co_await catalog.look_for(id);
}

net::Task<> Deployer::prepare(Preparation preparation) {
  co_await run_step(preparation, jobs::Kind::kFetch);
  co_await run_step(preparation, jobs::Kind::kQuantize);
  co_await run_step(preparation, jobs::Kind::kStore);
}

net::Task<Json> Deployer::run_job(const Preparation& preparation, jobs::Kind kind) {
  jobs::Request request = jobs::request_for(kind, preparation.weights.artifact_id, catalog);
  request.source = preparation.weights.source;
  request.recipe = platforms::recipe_of(preparation.weights);
  if (!preparation.secrets.may_use_operator_token)
    request.allowed_folders = settings.access.allowed_folders;
  net::Guard visit;
  if (kind == jobs::Kind::kFetch || kind == jobs::Kind::kPrepare) {
    request.hub = hub_options(preparation.secrets, settings);
    request.hub_cache = artifacts::hub_cache();
  } else {
    visit = machines.own().enter();  // unlike a download, it takes this machine's cores
  }
  co_return co_await runtime.run_job(std::move(request), preparation.listener);
}

}  // namespace corral::pipeline
