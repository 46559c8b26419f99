#include <algorithm>
#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/submission_body.h"
#include "app/cli/sweep.h"
#include "app/cli/wait.h"
#include "app/formats/submission_file.h"
#include "base/error.h"
#include "base/system.h"
#include "base/text.h"
#include "fleet/platforms/platform.h"

namespace corral::cli {
namespace {

struct FieldFlag {
  const char* field;
  std::string help;
  std::vector<std::string> choices;
};

const FieldFlag kTextFlags[] = {
    {"model_repo", "A Hub repo or a folder, in place of the file's"},
    {"model_name", "The name on the leaderboard"},
    {"reward_repo", "Ranks the candidates: a repo, a folder, a classifier's id, default or none"},
    {"quantization",
     "int8, none, or fp8 on a GPU; a GGUF type on llama-server",
     {"int8", "none", "fp8"}},
    {"platform",
     join(platforms::platform_choices(), ", ") +
         "; by default native, or vllm if only it has a GPU",
     platforms::platform_choices()},
    {"endpoint_url", "For remote: the base address of an OpenAI-compatible API"},
    {"endpoint_model", "For remote: the model's name there"},
    {"endpoint_api", "For remote: chat (the default) or completions", {"chat", "completions"}},
    {"tokenizer_repo", "For remote and llama-server: the repo of the model's tokenizer"},
};

const FieldFlag kFormatterFlags[] = {
    {"formatter",
     "chat_template (the default where the model has one), pygmalion, chatml, llama3, mistral, "
     "vicuna, plain, or a file of templates"},
    {"reward_formatter", "The same, for what the reward model reads"},
};

const FieldFlag kObjectFlags[] = {
    {"chat_template_kwargs",
     "JSON: variables for the template, such as {\"enable_thinking\": true}"},
    {"extra_body",
     "For remote, JSON: more fields to send, such as {\"reasoning_effort\": \"low\"}"},
    {"price", "JSON: what a million tokens cost, such as {\"input\": 0.4, \"output\": 1.6}"},
};

const FieldFlag kNumberFlags[] = {
    {"temperature", "0 or more; 1 by default"},
    {"top_p", "Above 0 and at most 1; 1 by default"},
    {"min_p", "0 to 1; 0 by default"},
    {"top_k", "1 or more, or 0 for off; 40 by default"},
    {"presence_penalty", "-2 to 2; 0 by default"},
    {"frequency_penalty", "-2 to 2; 0 by default"},
    {"repetition_penalty", "Above 1 discourages repeating the prompt and reply; 1 by default"},
    {"max_input_tokens", "4096 by default; 1024 with pygmalion, plain or a file of templates"},
    {"max_output_tokens", "512 by default; 64 with those"},
    {"best_of",
     "Candidates for each reply; by default 8 with a reward model or with those, else 1"},
};

// A secret is named by its variable, which keeps it out of the process list and shell history.
const FieldFlag kSecretFlags[] = {
    {"hf_auth_token", "The environment variable that holds a Hub token"},
    {"endpoint_key", "The environment variable that holds the endpoint's key"},
};

std::string flag_for(const FieldFlag& flag) {
  std::string name = concat("--", flag.field);
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string with_escapes_read(std::string word) {
  for (std::size_t at = word.find("\\n"); at != word.npos; at = word.find("\\n", at + 1)) {
    word.replace(at, 2, "\n");
  }
  return word;
}

void override_params(const Json& params, Json& body) {
  if (params.empty()) return;
  Json& given = body["generation_params"];
  if (given.is_null() || given.is_object()) given.update(params);  // else the server refuses it
}

void apply_flags(const Arguments& arguments, Json& body) {
  for (const FieldFlag& flag : kTextFlags) {
    if (arguments.has(flag_for(flag))) body[flag.field] = arguments.text(flag_for(flag));
  }
  for (const FieldFlag& flag : kFormatterFlags) {
    if (!arguments.has(flag_for(flag))) continue;
    body[flag.field] = formats::formatter_argument(arguments.text(flag_for(flag)));
  }
  for (const FieldFlag& flag : kObjectFlags) {
    const std::string name = flag_for(flag);
    if (arguments.has(name)) body[flag.field] = parse_json(arguments.text(name), name);
  }
  for (const FieldFlag& flag : kSecretFlags) {
    const std::string name = flag_for(flag) + "-env";
    if (!arguments.has(name)) continue;
    const auto secret = env(arguments.text(name).c_str());
    if (!secret) throw invalid(name + " takes the name of an environment variable that is set.");
    body[flag.field] = *secret;
  }
  Json params = Json::object();
  for (const FieldFlag& flag : kNumberFlags) {
    if (const auto number = arguments.number(flag_for(flag))) params[flag.field] = *number;
  }
  for (const std::string& word : arguments.all("--stop")) {
    Json& words = params["stopping_words"];
    if (word.empty()) words = Json::array();
    if (!word.empty()) words.push_back(with_escapes_read(word));
  }
  override_params(params, body);
  if (arguments.has("--staged")) body["staged"] = true;
  make_folders_absolute(body);
}

std::vector<SweepPoint> points_to_submit(const Arguments& arguments) {
  std::vector<std::string> names{"formatter"};
  for (const FieldFlag& flag : kNumberFlags) names.emplace_back(flag.field);
  std::vector<SweepPoint> points = sweep_grid(arguments.all("--sweep"), names);
  for (const auto& swept : points.front().values.items()) {
    const std::string flag = flag_for({swept.key().c_str()});
    if (arguments.has(flag)) throw invalid("Give " + flag + " or sweep it, not both.");
  }
  return points;
}

// The name never takes the repo's, which may be private.
Json body_at(SweepPoint point, Json body) {
  constexpr std::size_t kNameBytes = 100;
  if (point.label.empty()) return body;
  if (point.values.contains("formatter")) {
    body["formatter"] = formats::formatter_argument(point.values["formatter"]);
    point.values.erase("formatter");
  }
  override_params(point.values, body);
  const std::string name = optional_string(body, "model_name").value_or("") + " " + point.label;
  body["model_name"] = utf8_prefix(trim(name), kNameBytes);
  return body;
}

void check_sweep(const ApiClient& api, const std::vector<SweepPoint>& points, const Json& body) {
  for (const SweepPoint& point : points) {
    try {
      api.call("POST", "/models/submit?dryrun=True", body_at(point, body));
    } catch (const Error& error) {
      throw Error(error.kind(),
                  concat("Nothing was submitted. At ", point.label, ": ", error.what()));
    }
  }
}

void submit(const Arguments& arguments) {
  Json body = submission_body(arguments.text("REPO_OR_FILE"));
  apply_flags(arguments, body);
  const std::vector<SweepPoint> points = points_to_submit(arguments);
  const bool is_sweep = arguments.has("--sweep");
  const ApiClient api = ApiClient::from_environment();
  if (is_sweep) check_sweep(api, points, body);

  Json replies = Json::array();
  for (const SweepPoint& point : points) {
    Json& reply = replies.emplace_back(api.call("POST", "/models/submit", body_at(point, body)));
    if (is_sweep) reply["sweep"] = point.values;
    if (!arguments.has("--json"))
      std::cout << cell(reply.at("submission_id")) << '\n' << std::flush;
  }
  for (Json& reply : replies) {
    if (!arguments.has("--wait")) break;
    const std::string id = reply.at("submission_id");
    reply["status"] = wait_until_deployed(api, id)["status"];
    std::cerr << id << " is deployed: " << api.url() << "/ui/submissions/" << id << '\n';
  }
  print_json_if_asked(arguments, is_sweep ? replies : replies.front());
}

}  // namespace

Command submit_command() {
  Command command{
      .name = "submit",
      .summary = "Submit a model, and print its id",
      .options = {{"REPO_OR_FILE",
                   "A Hub repo, a model folder, or a file: JSON, TOML or a saved Chaiverse page",
                   Option::kRequired},
                  {"--sweep", "NAME=VALUE,VALUE: a submission for each; repeat it for a grid",
                   Option::kRepeated},
                  kStagedOption,
                  kWaitOption,
                  kJsonOption},
      .examples = {"corral submit HuggingFaceTB/SmolLM2-135M-Instruct --temperature 0.8 --wait",
                   "corral submit me/model --sweep temperature=0.7,0.9,1.1 --sweep best_of=1,8",
                   "corral submit me/model --reward-repo ./my-reward",
                   "corral submit page.txt --model-repo HuggingFaceTB/SmolLM2-135M-Instruct",
                   "corral submit me/private-model --hf-auth-token-env HF_TOKEN"},
      .run = submit};
  for (const FieldFlag& flag : kTextFlags) {
    command.options.push_back({flag_for(flag), flag.help, Option::kValue, flag.choices});
  }
  for (const FieldFlag& flag : kFormatterFlags) {
    command.options.push_back({flag_for(flag), flag.help, Option::kValue, formats::preset_names()});
  }
  for (const FieldFlag& flag : kObjectFlags) command.options.push_back({flag_for(flag), flag.help});
  for (const FieldFlag& flag : kNumberFlags) command.options.push_back({flag_for(flag), flag.help});
  command.options.push_back(
      {"--stop", "A stopping word, once for each; \\n is a line break, and '' clears the list",
       Option::kRepeated});
  for (const FieldFlag& flag : kSecretFlags) {
    command.options.push_back({flag_for(flag) + "-env", flag.help});
  }
  return command;
}

}  // namespace corral::cli
