#include "fleet/fake/fleet.h"

#include <algorithm>
#include <boost/asio/co_spawn.hpp>

#include "base/log.h"
#include "base/text.h"
#include "store/submissions.h"

namespace corral::test {
namespace {

// net::run ignores SIGPIPE, and before it returns waits for threads that are posting to any loop.
void run_an_empty_loop() {
  net::run([](const net::Executor&) { return net::sleep(0); });
}

}  // namespace

FleetTest::FleetTest() {
  log_quietly();
  run_an_empty_loop();
  settings_.pipeline.retry_delay_s = 0.001;
  settings_.stress.requests = 1;
  settings_.stress.timeout_s = 60;
}

void FleetTest::TearDown() {
  stop();
  run_an_empty_loop();
}

void FleetTest::start() {
  reconciler_.emplace(executor_, lease_, runtime_, tools_, stages_, measurements_);
  background_.spawn(reconciler_->run());
}

void FleetTest::stop() {
  wait(background_.stop());
  reconciler_.reset();
}

void FleetTest::wait(net::Task<> task) {
  std::optional<std::exception_ptr> end;
  boost::asio::co_spawn(loop_, std::move(task), [&](std::exception_ptr thrown) { end = thrown; });
  for (loop_.restart(); !end;) loop_.run_one();
  if (*end) std::rethrow_exception(*end);
}

void FleetTest::wait_until(const std::function<bool()>& holds) {
  for (const Stopwatch waited; !holds(); wait(net::sleep(0.002))) {
    if (waited.seconds() > 30 || HasFailure())
      throw internal("It never happened: " + join(runtime_.steps, ", "));
  }
}

void FleetTest::wait_for_step(const std::string& step) {
  wait_until([&] { return times(step) > 0; });
}

void FleetTest::wait_for_log(const std::string& id, const std::string& words) {
  wait_until([&] { return log_of(id).find(words) != std::string::npos; });
}

std::string FleetTest::submit(Submission submission) {
  submission.sealed_secrets = Secrets{.may_use_operator_token = true}.seal(vault_);
  submission.created_ms = now_ms();
  submission.lifecycle = {.changed_ms = now_ms()};
  wait(database_.write([&](store::Sql& sql) {
    store::insert_submission(sql, submission, submission.spec.model_repo);
  }));
  if (!reconciler_) start();
  reconciler_->wake();
  return submission.id;
}

Submission FleetTest::settled(const std::string& id) {
  wait_until([&] { return stored(id).lifecycle.status != Status::kPending; });
  return stored(id);
}

Submission FleetTest::deploy(Submission submission) {
  Submission result = settled(submit(std::move(submission)));
  EXPECT_TRUE(result.is_serving()) << log_of(result.id);
  return result;
}

Submission FleetTest::command(const std::string& id, pipeline::Command command) {
  return wait(commands().apply(id, command, pipeline::kOperator.principal));
}

Submission FleetTest::stored(const std::string& id) {
  return wait(database_.read([&](store::Sql& sql) { return store::get_submission(sql, id); }));
}

std::string FleetTest::log_of(const std::string& id) {
  std::string log;
  wait(database_.read([&](store::Sql& sql) {
    for (const LogEntry& line : store::read_log(sql, id)) log += line.entry + "\n";
  }));
  return log;
}

std::string FleetTest::stage_runs_of(const std::string& id) {
  std::vector<std::string> runs;
  wait(database_.read([&](store::Sql& sql) {
    for (const StageRun& run : store::read_stage_runs(sql, id))
      runs.push_back(run.stage + ":" + run.state);
  }));
  return join(runs, " ");
}

std::string FleetTest::running() const {
  std::vector<std::string> repos;
  repos.reserve(runtime_.running.size());
  for (const auto& worker : runtime_.running) repos.push_back(worker.second);
  std::ranges::sort(repos);
  return join(repos, " ");
}

std::ptrdiff_t FleetTest::times(const std::string& step) const {
  return std::ranges::count(runtime_.steps, step);
}

}  // namespace corral::test
