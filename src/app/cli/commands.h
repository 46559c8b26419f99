// The program's commands.
#pragma once

#include <vector>

#include "app/cli/command.h"
#include "app/cli/submission_names.h"

namespace corral::cli {

// Those that use a data folder or the settings, and the hidden job.
std::vector<Command> server_commands();
// completion, and the hidden complete, which reads `commands` when it runs. A shell's script only
// passes it the words typed, so what is offered always comes from the program's own table.
std::vector<Command> completion_commands(const std::vector<Command>& commands);

// These need no server.
Command quantize_command();
Command worker_command();
Command rate_command();
Command simulate_command();

// These call one.
Command train_command();
Command competitions_command();
Command experiments_command();
Command submit_command();
Command blend_command();
Command chat_command();
Command compare_command();
Command export_command();
Command import_command();
Command judge_check_command();
// replay and replays.
std::vector<Command> replay_commands();
// list, show, logs and leaderboard.
std::vector<Command> view_commands();
// deactivate, redeploy, release, protect, unprotect, teardown and evaluate.
std::vector<Command> lifecycle_commands();
// compare, promote, promotions and retire.
std::vector<Command> decision_commands();
// events and webhooks.
std::vector<Command> event_commands();
// keys and voters.
std::vector<Command> admin_commands();

inline Option submission_option(std::string names, std::string help,
                                Option::Kind kind = Option::kValue) {
  return {std::move(names), std::move(help), kind, {}, find_submission_id};
}
inline const Option kIdOption =
    submission_option("ID", "A submission's id or name, or the start of either", Option::kRequired);
inline const Option kStagedOption{"--staged", "Let it meet no voter until it is released",
                                  Option::kFlag};
inline const Option kTagOption{"--tag", "Only the battles with this NAME:VALUE; may be repeated",
                               Option::kRepeated};
inline const Option kWaitOption{"--wait", "Show progress until it is deployed", Option::kFlag};

}  // namespace corral::cli
