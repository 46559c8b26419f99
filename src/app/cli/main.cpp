#include "app/cli/commands.h"

int main(int argc, char** argv) {
  using namespace corral::cli;
  std::vector<Command> commands;
  const std::vector<std::vector<Command>> groups{
      server_commands(),
      {submit_command(), blend_command(), chat_command()},
      view_commands(),
      lifecycle_commands(),
      replay_commands(),
      decision_commands(),
      {experiments_command(), competitions_command()},
      event_commands(),
      admin_commands(),
      {import_command(), export_command(), train_command(), judge_check_command()},
      {quantize_command(), worker_command(), rate_command(), simulate_command()},
      completion_commands(commands),
  };
  for (const auto& group : groups) commands.insert(commands.end(), group.begin(), group.end());
  return dispatch(commands, argc, argv);
}
