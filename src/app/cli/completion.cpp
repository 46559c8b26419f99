
#include <algorithm>
#include <iostream>
#include <map>

#include "app/cli/api_client.h"
#include "app/cli/commands.h"
#include "base/error.h"
#include "base/text.h"

namespace corral::cli {
namespace {

// Each offers files when the program offers nothing.
const std::map<std::string, const char*> kCompletionScripts{
    {"bash", R"sh(_corral() {
  local word
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("$word")
  done < <(printf '%s\n' "${COMP_WORDS[@]:1:COMP_CWORD}" | "${1/#\~/$HOME}" complete 2>/dev/null)
}
complete -o default -F _corral corral
)sh"},
    {"zsh", R"sh(#compdef corral
_corral() {
  local -a offers
  offers=(${(f)"$(print -rl -- "${(@)words[2,CURRENT]}" | ${~words[1]} complete 2>/dev/null)"})
  offers=(${offers/$'\t'/:})
  if (( $#offers )); then _describe corral offers; else _files; fi
}
if [[ $funcstack[1] == _corral ]]; then _corral; else compdef _corral corral; fi
)sh"},
    {"fish", R"sh(function __corral_offers
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    printf '%s\n' $words[2..] "$current" | $words[1] complete 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$current"
end
complete -c corral -f -a '(__corral_offers)'
)sh"},
};

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }

// Where the words before the cursor have led.
struct Typed {
  const Command* command = nullptr;
  const Option* awaits_value = nullptr;
  int positionals = 0;

  void take(const std::string& word) {
    if (awaits_value != nullptr) {
      if (word != "=") awaits_value = nullptr;  // bash cuts --role=app into three words
    } else if (word.starts_with('-')) {
      for (const Option& option : command->options) {
        if (option.kind != Option::kFlag &&
            std::ranges::count(split(option.names, ','), word) > 0) {
          awaits_value = &option;
        }
      }
    } else if (const auto named = std::ranges::find(command->subcommands, word, &Command::name);
               named != command->subcommands.end()) {
      command = &*named;
    } else {
      ++positionals;
    }
  }

  // The option that the next word is a value of, if any.
  [[nodiscard]] const Option* next_option() const {
    if (awaits_value != nullptr) return awaits_value;
    int place = 0;
    for (const Option& option : command->options) {
      if (!is_positional(option)) continue;
      if (place++ == positionals || option.kind == Option::kRepeated) return &option;
    }
    return nullptr;
  }
};

using Offers = std::map<std::string, std::string>;  // a word, and what it means

Offers submission_offers() {
  ApiClient api = ApiClient::from_environment();
  api.timeout_s = 2;  // somebody is waiting at a prompt
  return api.get("/models/").get<Offers>();
}

Offers offers_for(const Typed& typed, const std::string& begun) {
  Offers offers;
  if (typed.awaits_value == nullptr && begun.starts_with('-')) {
    for (const Option& option : typed.command->options) {
      if (!is_positional(option)) offers[split(option.names, ',').back()] = option.help;
    }
    offers["--help"] = "Print the options, with examples";
  } else if (const Option* option = typed.next_option()) {
    if (option->read == find_submission_id) return submission_offers();
    for (const std::string& choice : option->choices) offers[choice] = "";
  } else if (typed.positionals == 0) {
    for (const Command& command : typed.command->subcommands) {
      if (!command.hidden) offers[command.name] = command.summary;
    }
  }
  return offers;
}

// Standard input has a word on each line, of which the last is unfinished.
void print_offers(const std::vector<Command>& commands) {
  const Command root{.options = {{"--version", "Print the version", Option::kFlag}},
                     .subcommands = commands};
  Typed typed{&root};
  std::string begun;
  std::getline(std::cin, begun);
  for (std::string next; std::getline(std::cin, next); begun = next) typed.take(begun);
  for (const auto& [word, meaning] : offers_for(typed, begun)) {
    if (!word.starts_with(begun)) continue;
    std::cout << printable(word) << (meaning.empty() ? "" : "\t") << printable(meaning) << '\n';
  }
}

void print_completion_script(const Arguments& arguments) {
  const auto script = kCompletionScripts.find(arguments.text("SHELL"));
  if (script == kCompletionScripts.end()) {
    throw invalid("SHELL must be bash, zsh or fish, not '" + arguments.text("SHELL") + "'.");
  }
  std::cout << script->second;
}

}  // namespace

std::vector<Command> completion_commands(const std::vector<Command>& commands) {
  return {{.name = "completion",
           .summary = "Print a script that completes commands, flags and ids in your shell",
           .options = {{"SHELL", "bash, zsh or fish", Option::kRequired, {"bash", "zsh", "fish"}}},
           .examples = {"source <(corral completion bash)",
                        "corral completion fish > ~/.config/fish/completions/corral.fish"},
           .run = print_completion_script},
          {.name = "complete",
           .summary = "Print what may follow the words on standard input",
           .run = [&commands](const Arguments& /*arguments*/) { print_offers(commands); },
           .hidden = true}};
}

}  // namespace corral::cli
