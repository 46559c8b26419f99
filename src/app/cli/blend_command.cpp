#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/wait.h"

namespace corral::cli {

Command blend_command() {
  Command command{
      .name = "blend",
      .summary = "Submit a blend, which answers each turn from one of its members at random",
      .options = {submission_option("ID", "Your submissions' ids; repeat one to give it more turns",
                                    Option::kRepeated),
                  {"--model-name", "The name on the leaderboard"},
                  kStagedOption,
                  kWaitOption,
                  kJsonOption},
      .examples = {"corral blend me-witty_v1 me-kind_v3 --model-name duet --wait"}};
  command.run = [](const Arguments& arguments) {
    const ApiClient api = ApiClient::from_environment();
    const Json reply = api.call("POST", "/models/submit_blend",
                                {{"submissions", arguments.all("ID")},
                                 {"model_name", arguments.text("--model-name")},
                                 {"staged", arguments.has("--staged")}});
    const std::string id = required_string(reply, "submission_id");
    if (!print_json_if_asked(arguments, reply)) std::cout << id << '\n' << std::flush;
    if (arguments.has("--wait")) wait_until_deployed(api, id);
  };
  return command;
}

}  // namespace corral::cli
