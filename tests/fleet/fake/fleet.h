// The real fleet, with a real database, on a fake runtime.
#pragma once

#include <boost/asio/io_context.hpp>

#include "fleet/fake/runtime.h"
#include "fleet/fake/submissions.h"
#include "fleet/pipeline/commands.h"
#include "support/support.h"
#include "support/temp_dir.h"

namespace corral::test {

// The loop runs only while a test waits, so between waits it may look at and change anything.
class FleetTest : public testing::Test {
 protected:
  FleetTest();
  // It comes before the destruction of a derived fixture's members, which tasks may be using.
  void TearDown() override;

  // As a server does. `stop` is what a server's end does, and another `start` can follow it.
  void start();
  void stop();

  void wait(net::Task<> task);
  template <typename T>
  T wait(net::Task<T> task) {
    std::optional<T> result;
    wait(net::into(std::move(task), result));
    return *std::move(result);
  }
  // Throws if it never comes to hold. The limit only turns a hang into a failure, and a test that
  // has failed already waits no more.
  void wait_until(const std::function<bool()>& holds);
  void wait_for_step(const std::string& step);
  void wait_for_log(const std::string& id, const std::string& words);

  // Stores it as pending, starts the reconciler if need be, and returns its id.
  std::string submit(Submission submission);
  // Once it is no longer pending.
  Submission settled(const std::string& id);
  // The same two, and expects it to serve.
  Submission deploy(Submission submission);
  pipeline::Commands commands() { return {settings_, database_, *reconciler_, tools_}; }
  Submission command(const std::string& id, pipeline::Command command);

  Submission stored(const std::string& id);
  std::string log_of(const std::string& id);
  // Such as "fetch:done quantize:running".
  std::string stage_runs_of(const std::string& id);
  // The repos whose workers are running, in order and with spaces between.
  [[nodiscard]] std::string running() const;
  [[nodiscard]] std::ptrdiff_t times(const std::string& step) const;

  TempDir dir_;
  boost::asio::io_context loop_{1};
  net::Executor executor_ = loop_.get_executor();
  Settings settings_ = platforms::default_settings();
  platforms::Host host_{.memory_bytes = 1000};
  store::Database database_{dir_.path() / "corral.db"};
  store::Lease lease_{database_, 10};
  Vault vault_{dir_.path() / "secret.key"};
  net::Client client_{executor_};
  artifacts::Catalog catalog_{artifacts::FolderStore(dir_.path()), client_, std::nullopt};
  FakeRuntime runtime_{executor_};
  runtime::Workers workers_{executor_, runtime_, 0, {nullptr, [] {}}};
  serving::WorkerClient worker_client_{client_, workers_, catalog_};
  serving::Machines machines_{executor_, false};
  serving::Replier replier_{settings_, host_, client_, worker_client_, machines_, vault_};
  pipeline::Deployer deployer_{
      settings_, host_, catalog_, runtime_, workers_, machines_, net::Locks(executor_)};
  pipeline::StageTools tools_{settings_, host_, vault_, deployer_, worker_client_, replier_};
  // Set these two before the first `start` or `submit`.
  std::vector<pipeline::Stage> stages_ = pipeline::deployment_stages();
  std::vector<pipeline::Measurement*> measurements_;
  std::optional<pipeline::Reconciler> reconciler_;
  net::TaskGroup background_{executor_};
};

inline const chat::Conversation kHello{
    .bot_name = "Ada", .user_name = "Sam", .chat_history = {{"Sam", "Hi"}}};

}  // namespace corral::test
