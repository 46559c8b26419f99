// Starts the submission's workers, and has the platform check its own.
#include "fleet/capacity/capacity.h"
#include "fleet/pipeline/stage.h"

namespace corral::pipeline {
namespace {

net::Task<> start_workers(Deployment& deployment) {
  deployment.progress.detail = "loading the model";
  runtime::Workers& workers = deployment.deployer.workers;
  const Submission submission = deployment.submission();
  capacity::WorkerSet needed = capacity::workers_of(submission);
  if (submission.reward) {
    needed.erase(platforms::worker_id(submission.reward->weights));
    co_await deployment.for_reward(workers.start(submission.reward->weights));
  }
  for (const auto& worker : needed) {
    const bool is_running = workers.is_ready(worker.first);
    co_await workers.start(worker.second);
    const char* started =
        worker.second.is_adapter() ? "The adapter is loaded." : "The worker is ready.";
    co_await deployment.writer.log(is_running ? "Reusing the running worker." : started);
  }
  const Weights* weights = submission.weights();
  if (weights == nullptr) co_return;
  const auto tokenizer = co_await deployment.workers.tokenizer_of(weights->artifact_id);
  const platforms::AskWorker ask = std::bind_front(&serving::WorkerClient::ask, &deployment.workers,
                                                   platforms::worker_id(*weights));
  const ModelFacts facts =
      co_await platforms::platform_of(*weights).verify(ask, weights->model, tokenizer.value());
  co_await deployment.writer.write(
      [&](store::Sql&, Submission& stored) { stored.files()->model = facts; });
}

}  // namespace

Stage deploy_stage() {
  return {"deploy", [](const Submission& one) { return !capacity::workers_of(one).empty(); },
          start_workers};
}

}  // namespace corral::pipeline
