// One pending submission's way through the stages.
#pragma once

#include <functional>
#include <string>

#include "pipeline/context.h"
#include "runtime/locks.h"

namespace corral::pipeline {

using runtime::Locks;

struct Progress {
  std::optional<double> share;  // of the present stage, where that can be known
  std::string detail;
};

class Run {
 public:
  // Writes only while the stored submission has this one's epoch.
  Run(const Context& context, Locks& locks, Submission submission)
      : context_(context), locks_(locks), submission_(std::move(submission)) {}

  // Leaves the submission deployed, or at Stage::kCleanUp with the cause as its reason. If it is
  // cancelled, another run can carry on from what it recorded.
  net::Task<> execute();

  [[nodiscard]] const Submission& submission() const { return submission_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }

 private:
  using Change = std::function<void(store::Sql&, Submission&)>;

  net::Task<> run_stages();
  net::Task<> run_with_retries(Stage stage);
  net::Task<> run_stage(Stage stage);
  net::Task<> prepare_artifact(Stage stage);
  net::Task<Json> run_job(const std::string& kind);
  net::Task<> render();
  net::Task<bool> take_room();
  net::Task<> wait_for_room();
  net::Task<> deploy();
  net::Task<> stress_check();

  net::Task<Locks::Guard> take_turn(std::string lock, std::string reason);
  net::Task<> record(Change change);
  net::Task<> log(std::string entry, std::string level = "INFO");

  const Context& context_;
  Locks& locks_;
  Submission submission_;
  Progress progress_;
  Locks::Guard preparing_;  // on the artifact, from fetching to storing
};

}  // namespace corral::pipeline
