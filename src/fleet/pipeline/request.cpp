#include "fleet/pipeline/request.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "domain/format.h"
#include "inference/chat/presets.h"

namespace corral::pipeline {
namespace {

constexpr std::size_t kMaxFieldBytes = 4096;
constexpr std::size_t kMaxModelNameBytes = 100;
constexpr std::size_t kMaxBlendMembers = 16;

// "a, b or c"
std::string one_of(std::vector<std::string> names) {
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : join(names, ", ") + " or " + last;
}

class RequestReader {
 public:
  RequestReader(const Json& body, const GenerationLimits& limits)
      : fields_(body, "", problems_), limits_(limits) {}

  SubmissionRequest read() {
    Spec& spec = request_.spec;
    spec.model_repo = line("model_repo");
    if (spec.model_repo.empty()) problems_.emplace_back("model_repo is missing.");
    spec.model_name = line("model_name", kMaxModelNameBytes);
    request_.secrets.hub_token = line("hf_auth_token");
    read_platform();
    read_own_format();
    if (request_.endpoint) {
      read_remote();
    } else {
      read_weights();
    }
    spec.params = parse_generation_params(fields_.take("generation_params"),
                                          default_generation_params(), limits_, problems_);
    if (const std::string reward = line("reward_repo"); !reward.empty()) spec.reward_repo = reward;
    read_name("reward_repo", spec.reward_repo);
    request_.reward_formatter = read_formatter("reward_formatter");
    fields_.read("staged", spec.is_staged);
    read_price();
    fields_.refuse_unknown();
    throw_if_any(problems_);
    return request_;
  }

  BlendRequest read_blend() {
    Spec spec{.model_repo = "blend"};
    std::vector<std::string> members;
    spec.formatter = chat::preset_named(chat::kDefaultPreset).formatter;
    spec.model_name = line("model_name", kMaxModelNameBytes);
    fields_.read("staged", spec.is_staged);
    const Json& ids = fields_.take("submissions");
    if (is_string_list(ids)) ids.get_to(members);
    if (members.size() > kMaxBlendMembers ||
        std::ranges::adjacent_find(members, std::not_equal_to()) == members.end()) {
      fields_.refuse("submissions",
                     concat("a list of 2 to ", kMaxBlendMembers, " ids, not all the same"));
    }
    fields_.refuse_unknown();
    throw_if_any(problems_);
    return {spec, members};
  }

 private:
  // A one-line string, trimmed.
  std::string line(const std::string& field, std::size_t max_bytes = kMaxFieldBytes) {
    std::string raw;
    fields_.read(field, raw, max_bytes);
    std::string text(trim(raw));
    if (printable_line(text) != text) {
      problems_.push_back(field + " holds a control character.");
    }
    return text;
  }

  void read_price() {
    constexpr double kMostPrice = 1e9;
    if (!fields_.has("price")) return;
    Fields given(fields_.take("price"), "price", problems_);
    Price& price = request_.spec.price.emplace();
    for (const auto& [name, part] :
         {std::pair("input", &price.input), std::pair("output", &price.output)}) {
      given.require(given.has(name), name, "given, for a million tokens");
      given.read(name, *part, 0, kMostPrice, "0 or more");
    }
    given.refuse_unknown();
  }

  void read_platform() {
    const std::string name = ascii_lower(line("platform"));
    request_.has_platform = !name.empty() || !line("quantization").empty();
    if (name.empty() || name == "mkml" || name == "coreweave/mkml") return;
    if (name == kRemote) {
      request_.endpoint.emplace();
    } else if (platforms::find_platform(name) != nullptr) {
      request_.model.platform = name;
    } else {
      fields_.refuse("platform", one_of(platforms::platform_choices()));
    }
  }

  std::optional<chat::Format> read_formatter(const std::string& field) {
    const Json& given = fields_.take(field);
    if (given.is_null()) return std::nullopt;
    return parse_format(given, problems_, field);
  }

  void read_own_format() {
    request_.formatter = read_formatter("formatter");
    for (const chat::Preset& preset : chat::presets()) {
      if (fields_.take("formatter") == preset.name) request_.end_of_turn = preset.end_of_turn;
    }
    request_.template_arguments =
        read_extras("chat_template_kwargs", {"messages", "add_generation_prompt"});
    if (!request_.template_arguments.empty() && request_.formatter &&
        std::holds_alternative<chat::Formatter>(*request_.formatter)) {
      problems_.emplace_back("chat_template_kwargs needs the formatter chat_template.");
    }
  }

  // An object that is passed on as it is. Corral itself sets the `reserved` fields.
  Json read_extras(const std::string& field, std::initializer_list<const char*> reserved) {
    const Json& given = fields_.take(field);
    if (given.is_null()) return Json::object();
    if (!given.is_object() || dump_json(given).size() > kMaxFieldBytes) {
      fields_.refuse(field, concat("a JSON object of at most ", kMaxFieldBytes, " bytes"));
      return Json::object();
    }
    for (const char* name : reserved) {
      if (given.contains(name))
        problems_.push_back(concat(field, " may not hold ", name, ", which Corral sets itself."));
    }
    return given;
  }

  RepoName read_name(const std::string& field, const std::string& text) {
    try {
      if (!text.empty()) return parse_repo_name(text, field);
    } catch (const Error& error) {
      problems_.emplace_back(error.what());
    }
    return {};
  }

  void read_weights() {
    platforms::ModelRequest& model = request_.model;
    const platforms::Traits& traits = platforms::find_platform(model.platform)->traits;
    model.name = read_name("model_repo", request_.spec.model_repo);
    request_.spec.model_repo = model.name.repo;
    model.quantization = ascii_lower(line("quantization"));
    request_.has_quantization = !model.quantization.empty();
    if (!request_.has_quantization) model.quantization = traits.default_quantization;
    if (const auto& known = traits.quantizations;
        !known.empty() && std::ranges::count(known, model.quantization) == 0) {
      fields_.refuse("quantization",
                     one_of(known) + (traits.is_built_in ? "" : " on " + traits.name));
    }
    model.tokenizer = read_name("tokenizer_repo", line("tokenizer_repo"));
    if (!model.tokenizer.repo.empty() && !traits.takes_tokenizer_repo) {
      std::vector<std::string> takers{"\"remote\""};
      for (const auto* one : platforms::all_platforms()) {
        if (one->traits.takes_tokenizer_repo) takers.push_back('"' + one->traits.name + '"');
      }
      problems_.push_back("tokenizer_repo needs platform " + one_of(takers) + ".");
    }
    for (const char* field : {"endpoint_url", "endpoint_model", "endpoint_key", "endpoint_api"}) {
      if (!line(field).empty()) problems_.push_back(concat(field, " needs platform \"remote\"."));
    }
    if (!fields_.take("extra_body").empty())
      problems_.emplace_back("extra_body needs platform \"remote\".");
  }

  void read_remote() {
    Endpoint& endpoint = request_.endpoint.value();
    endpoint.url = endpoint_base_url(line("endpoint_url"));
    if (endpoint.url.empty()) problems_.emplace_back("endpoint_url is missing.");
    endpoint.model = line("endpoint_model");
    if (endpoint.model.empty()) endpoint.model = request_.spec.model_repo;
    if (const std::string api = line("endpoint_api"); !api.empty()) endpoint.api = api;
    if (endpoint.api != "chat" && endpoint.api != "completions") {
      fields_.refuse("endpoint_api", "chat or completions");
    }
    endpoint.extra_body =
        read_extras("extra_body", {"model", "messages", "prompt", "n", "max_tokens",
                                   "max_completion_tokens", "stop", "stream", "stream_options"});
    if (endpoint.is_chat() && !request_.template_arguments.empty()) {
      endpoint.extra_body["chat_template_kwargs"] = request_.template_arguments;
    }
    request_.secrets.endpoint_key = line("endpoint_key");
    request_.model.tokenizer = read_name("tokenizer_repo", line("tokenizer_repo"));
    if (const std::string kind = line("quantization"); !kind.empty() && kind != "none") {
      problems_.emplace_back("quantization does not apply to platform \"remote\".");
    }
  }

  Problems problems_;
  Fields fields_;
  const GenerationLimits& limits_;
  SubmissionRequest request_;
};

}  // namespace

SubmissionRequest parse_submission_request(const Json& body, const GenerationLimits& limits) {
  return RequestReader(body, limits).read();
}

BlendRequest parse_blend_request(const Json& body) { return RequestReader(body, {}).read_blend(); }

}  // namespace corral::pipeline
