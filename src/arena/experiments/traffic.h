// The live side of experiments: who answers a user, and the record of what users do.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arena/experiments/behaviour.h"
#include "arena/experiments/request.h"
#include "base/net/periodic_task.h"
#include "domain/settings.h"
#include "domain/submission.h"
#include "store/database.h"

namespace corral::experiments {

struct Assignment {
  // With no experiment it is the champion, or nothing while the title is vacant.
  std::optional<Submission> speaker;
  // The rest is set only while an experiment runs. The speaker is then the user's arm or, if that
  // is being deployed again, the control or the champion, which counts as the arm's failure.
  std::string experiment_id;
  Turn turn;
};

struct SignalsTaken {
  std::string experiment_id;  // empty if none runs, and then nothing was stored
  std::int64_t stored = 0;
  std::int64_t duplicates = 0;
};

// Every `user` here is a pseudonym. A chat waits for no write: turns are stored in batches, so a
// crash loses the last second of them, from every arm alike.
class Traffic {
 public:
  Traffic(const net::Executor& executor, const Settings& settings, const Vault& vault,
          store::Database& database)
      : settings_(settings), vault_(vault), database_(database), saving_(executor) {}

  // Until it is cancelled.
  net::Task<> run();
  // Returns once what this server has recorded is stored.
  net::Task<> catch_up();

  // For a request to `champion`.
  net::Task<Assignment> assign(std::string user);
  void record(const std::string& user, Assignment assignment,
              const chat::Conversation& conversation);
  // It keeps nothing unless the operator has allowed that.
  void record_texts(const std::string& user, std::int64_t began_ms,
                    const chat::Conversation& conversation, const std::string& submission_id,
                    std::vector<std::string> replies);

  // The arm that had the user's last request in the running experiment, if one did.
  net::Task<std::optional<Submission>> last_arm_of(std::string user);

  // All or none. They are on disk when it returns, and so are the turns before them.
  net::Task<SignalsTaken> add_signals(std::vector<Signal> signals);
  // Their figures, signals and texts. An experiment that has ended keeps its results.
  net::Task<> erase(std::string user);

 private:
  struct Routing {
    std::string experiment_id;
    Plan plan;
  };

  net::Task<> save();

  const Settings& settings_;
  const Vault& vault_;
  store::Database& database_;
  std::shared_ptr<const Routing> routing_;
  std::map<std::pair<std::string, std::string>, std::vector<Turn>>
      turns_;  // by experiment and user
  std::vector<Exchange> exchanges_;
  bool is_saving_ = false;
  net::PeriodicTask saving_;
};

}  // namespace corral::experiments
