// A runtime with no processes and no weights. Its jobs write an artifact that holds only a
// tokenizer, and its workers are small servers on the test's own loop.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "fleet/runtime/runtime.h"

namespace corral::test {

class FakeRuntime final : public runtime::Runtime {
 public:
  // The tokenizer has a token for each ASCII character, and this special one.
  static constexpr int kEndToken = 128;

  explicit FakeRuntime(net::Executor executor) : executor_(std::move(executor)) {}

  void check_installed(const platforms::Platform& /*platform*/) const override {}
  net::Task<Json> run_job(jobs::Request request, runtime::JobListener listener) override;
  net::Task<std::string> run_worker(const runtime::WorkerSpec& spec, OnReady on_ready) override;
  net::Task<> load_adapter(const runtime::WorkerSpec& adapter,
                           const runtime::WorkerAddress& /*base*/) override {
    co_await take_step("load " + adapter.weights.source.location);
  }
  net::Task<> unload_adapter(const runtime::WorkerSpec& adapter,
                             const runtime::WorkerAddress& /*base*/) override {
    co_await take_step("unload " + adapter.weights.source.location);
  }
  net::Task<> collect(Wanted /*keeps_worker*/, Wanted /*keeps_job*/) override { co_return; }

  // A step is a job, such as "fetch lab/ash", or "start lab/ash", or "answer lab/ash".
  std::vector<std::string> steps;                   // that have begun
  std::map<std::string, std::deque<Error>> faults;  // each is thrown once by that step
  std::set<std::string> held;                       // these wait until they are taken out

  std::map<std::string, std::string> running;  // each worker's repo, by its name
  std::vector<Json> completions;               // the bodies that workers were sent
  // The candidates, in turn. The later are the likelier, and a classifier prefers the longer.
  std::vector<std::string> replies{"Hello."};

 private:
  net::Task<> take_step(std::string step);
  net::Task<net::Response> answer(std::string repo, const net::Request& request);

  net::Executor executor_;
  std::size_t replies_given_ = 0;
};

}  // namespace corral::test
