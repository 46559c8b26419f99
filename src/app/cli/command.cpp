#include "app/cli/command.h"

#include <poll.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <iostream>

#include "base/error.h"
#include "base/system.h"
#include "base/text.h"

namespace corral::cli {
namespace {

// Set after the subcommands are added, which would inherit it.
std::string examples_footer(const std::vector<std::string>& examples) {
  return "Examples:\n  " + join(examples, "\n  ");
}

Arguments read_arguments(const Command& command, Arguments::Values values) {
  for (const Option& option : command.options) {
    if (option.read == nullptr) continue;
    for (std::string& value : values.at(split(option.names, ',').back()))
      value = option.read(value);
  }
  return Arguments(std::move(values));
}

// As when `head` has read enough.
bool is_output_unwanted() {
  pollfd output{.fd = STDOUT_FILENO};
  return ::poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

void add_command(CLI::App& parent, const Command& command, std::function<void()>& chosen) {
  CLI::App* app = parent.add_subcommand(command.name, command.summary);
  if (command.hidden) app->group("");
  std::vector<std::string> examples = command.examples;
  for (const Command& subcommand : command.subcommands) {
    if (!command.examples.empty() || subcommand.examples.empty()) continue;
    examples.push_back(subcommand.examples.front());
  }

  std::map<std::string, const CLI::Option*> parsed;
  for (const Option& option : command.options) {
    CLI::Option* added =
        option.kind == Option::kFlag ? app->add_flag(option.names) : app->add_option(option.names);
    added->description(option.help)->required(option.kind == Option::kRequired);
    if (option.kind == Option::kRepeated)
      added->take_all()->allow_extra_args(added->get_positional());
    parsed[split(option.names, ',').back()] = added;
  }
  for (const Command& subcommand : command.subcommands) add_command(*app, subcommand, chosen);
  if (!examples.empty()) app->footer(examples_footer(examples));
  if (!command.subcommands.empty()) app->require_subcommand(command.run ? 0 : 1, 1);

  // A subcommand's callback comes before its parent's.
  app->callback([&command, &chosen, parsed] {
    if (chosen) return;
    Arguments::Values values;
    for (const auto& [name, option] : parsed) values[name] = option->results();
    chosen = [&command, values] { command.run(read_arguments(command, values)); };
  });
}

int fail(std::string_view message, int code) {
  std::cerr << "corral: " << printable(message) << '\n';
  return code;
}

}  // namespace

const std::vector<std::string>& Arguments::all(const std::string& name) const {
  return values_.at(name);
}

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? all(name).back() : fallback;
}

std::optional<std::int64_t> Arguments::integer(const std::string& name, std::int64_t min,
                                               std::int64_t max) const {
  if (!has(name)) return std::nullopt;
  const auto value = parse_number<std::int64_t>(text(name));
  if (!value || *value < min || *value > max) {
    throw invalid(concat(name, " must be a whole number from ", min, " to ", max, ", not '",
                         text(name), "'."));
  }
  return value;
}

std::optional<double> Arguments::number(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const auto value = parse_number<double>(text(name));
  if (!value || !std::isfinite(*value)) {
    throw invalid(concat(name, " must be a number, not '", text(name), "'."));
  }
  return value;
}

int dispatch(const std::vector<Command>& commands, int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  CLI::App app("Corral: a self-hosted arena for chat models.", "corral");
  app.set_version_flag("--version", std::string(version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  std::function<void()> chosen;
  for (const Command& command : commands) add_command(app, command, chosen);
  app.footer(
      examples_footer({"corral demo", "corral submit HuggingFaceTB/SmolLM2-360M-Instruct --wait",
                       "corral leaderboard", "corral submit --help"}));
  try {
    app.parse(argc, argv);
    if (!chosen) throw CLI::CallForHelp();
    chosen();
    if (!std::cout.flush() && !is_output_unwanted())
      throw internal("Cannot write the output; is the disk full?");
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const NotShown& error) {
    return fail(error.what(), 3);
  } catch (const Error& error) {
    const bool ours =
        error.kind() == ErrorKind::kUnavailable || error.kind() == ErrorKind::kInternal;
    return fail(error.what(), ours ? 1 : 2);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace corral::cli
