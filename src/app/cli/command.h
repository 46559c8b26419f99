// Commands as plain data, so that only one file compiles CLI11.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace corral::cli {

struct Option {
  enum Kind { kValue, kRequired, kFlag, kRepeated };

  // "--port", "-f,--follow", or "FILE" for a positional. Read it by its last name, dashes included.
  std::string names;
  std::string help;
  Kind kind = kValue;
  std::vector<std::string> choices;                   // what a shell offers as its value
  std::string (*read)(const std::string&) = nullptr;  // turns what was typed into the value
};

class Arguments {
 public:
  using Values = std::map<std::string, std::vector<std::string>>;
  explicit Arguments(Values values) : values_(std::move(values)) {}

  [[nodiscard]] bool has(const std::string& name) const { return !all(name).empty(); }
  [[nodiscard]] const std::vector<std::string>& all(const std::string& name) const;
  [[nodiscard]] std::string text(const std::string& name, const std::string& fallback = "") const;
  [[nodiscard]] std::optional<std::int64_t> integer(const std::string& name, std::int64_t min,
                                                    std::int64_t max) const;
  [[nodiscard]] std::optional<double> number(const std::string& name) const;

 private:
  Values values_;
};

// What a command was asked to require has not been shown. It exits with 3.
struct NotShown : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::vector<std::string> examples;  // with none, it shows each subcommand's first
  // Fails by throwing: a refused input exits 2 and anything else 1, with the cause.
  std::function<void(const Arguments&)> run;
  std::vector<Command> subcommands;
  bool hidden = false;
};

// Runs the command that the arguments name, and returns the exit code.
int dispatch(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace corral::cli
