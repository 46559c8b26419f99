#include "app/cli/vllm_recipe.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "domain/format.h"
#include "domain/generation.h"
#include "domain/weights.h"
#include "inference/chat/exported_template.h"
#include "inference/checkpoint/config.h"
#include "inference/checkpoint/repo_files.h"
#include "inference/tokenizer/tokenizer.h"

namespace corral::cli {
namespace {

using tokenizer::Specials;

Json json_or_empty(const fs::path& file) {
  return fs::exists(file) ? read_json(file) : Json::object();
}

// Corral's tokenizer puts its first token before a formatter's prompt, but vLLM's adds nothing to a
// chat's. So the template must write it, with the space that some tokenizers put before a text.
// Nothing if no text gives the same tokens.
std::optional<std::string> written_beginning(const chat::Formatter& formatter,
                                             const tokenizer::Tokenizer& tokenizer) {
  const chat::Conversation probe{
      .memory = "Be kind.",
      .bot_name = "Bot",
      .user_name = "User",
      .chat_history = {{"User", "Hi."}, {"Bot", "Hello."}, {"User", "Well?"}}};
  const chat::Segments prompt = formatter.prompt_format()->render(probe, SIZE_MAX).value();
  const std::vector<tokenizer::TokenId> rated = tokenizer.encode(prompt);
  const std::string added = tokenizer.decode(tokenizer.encode(chat::Segments()), Specials::kWith);
  for (const std::string& beginning : {std::string(), added, added + " "}) {
    if (tokenizer.encode(beginning + chat::text_of(prompt), Specials::kWithout) == rated)
      return beginning;
  }
  return std::nullopt;
}

class RecipeWriter {
 public:
  RecipeWriter(const Json& recipe, const fs::path& model)
      : recipe_(recipe),
        model_(model),
        tokenizer_(model),
        format_(stored_format(recipe.at("formatter"))),
        params_(recipe.at("generation_params")),
        id_(recipe.at("submission_id")) {
    std::ranges::copy(checkpoint::read_eos_ids(model, read_json(model / checkpoint::kConfigFile)),
                      std::inserter(end_ids_, end_ids_.end()));
    end_ids_.insert(tokenizer_.end_of_text_ids().begin(), tokenizer_.end_of_text_ids().end());
    std::vector<std::string> words = params_.stopping_words;
    words.push_back(chat::prompt_format(format_)->traits.end_of_turn);
    for (const std::string& word : words) {
      if (const auto id = tokenizer_.special_id(word)) {
        end_ids_.insert(*id);
      } else if (!word.empty() && std::ranges::count(stops_, word) == 0) {
        stops_.push_back(word);
      }
    }
  }

  VllmRecipe write() && {
    note_what_changes_the_model();
    add_template();
    note_what_changes_a_reply();
    result_.files[checkpoint::kGenerationConfigFile] = dump_json(generation_config(), 2) + "\n";
    result_.files["request.json"] = dump_json(request(), 2) + "\n";
    result_.files[kServeScript] = script();
    result_.files["README.md"] = readme();
    return std::move(result_);
  }

 private:
  static constexpr int kLeastContextTokens = 8192;

  void note(std::string difference) { result_.differences.push_back(std::move(difference)); }

  [[nodiscard]] bool ran_natively() const { return recipe_.at("platform") == kNative; }

  [[nodiscard]] int context_tokens() const {
    return std::min(
        recipe_.at("context_length").get<int>(),
        std::max(kLeastContextTokens, params_.max_input_tokens + params_.max_output_tokens));
  }

  void add_template() {
    std::string source;
    if (const auto* formatter = std::get_if<chat::Formatter>(&format_)) {
      const auto beginning = written_beginning(*formatter, tokenizer_);
      source = chat::exported_template(*formatter, beginning.value_or(""));
      needs_special_tokens_ = !beginning;
    } else {
      source = std::get<chat::ChatTemplate>(format_).exported_source();
    }
    if (needs_special_tokens_) {
      note(
          "Corral gave each prompt exactly one beginning-of-text token, which this template "
          "cannot. Send add_special_tokens, as request.json does; the prompt may still have more "
          "than one.");
    }
    Json settings = json_or_empty(model_ / "tokenizer_config.json");
    // Corral follows tokenizer.json, while a family's own class in transformers rebuilds parts of
    // it.
    if (ran_natively() || !settings.contains("tokenizer_class"))
      settings["tokenizer_class"] = "PreTrainedTokenizerFast";
    settings["chat_template"] = result_.files["chat_template.jinja"] = source;
    result_.files["tokenizer_config.json"] = dump_json(settings, 2) + "\n";
  }

  void note_what_changes_the_model() {
    if (params_.best_of > 1) {
      note(concat("Each rated reply was the best of ", params_.best_of, " by ",
                  recipe_.at("has_reward_model") == true
                      ? "a reward model, which is not in this folder"
                      : "mean log-probability",
                  ". vLLM returns a single sample, so its rating may differ. To match, send n: ",
                  params_.best_of, " and rank the replies yourself."));
    }
    if (const std::string quantization = recipe_.at("quantization");
        ran_natively() && quantization != "none") {
      note("It was rated with Corral's own " + quantization +
           " quantization, which vLLM cannot load. These are the weights from before that.");
    }
  }

  void note_what_changes_a_reply() {
    constexpr double kMostTemperature = 2;
    if (!stops_.empty()) {
      note(concat("vLLM has no default for stopping words, so each request must send stop: ",
                  dump_json(stops_), ", as request.json does."));
    }
    if (std::ranges::any_of(stops_, [](const std::string& word) { return trim(word).empty(); })) {
      note(
          "Corral ignored a stopping word of white space until the reply had begun. vLLM does not, "
          "so a reply can be empty.");
    }
    if (params_.presence_penalty != 0 || params_.frequency_penalty != 0) {
      note(
          "vLLM takes no default for presence_penalty and frequency_penalty, so each request must "
          "send them, as request.json does.");
    }
    if (params_.temperature > kMostTemperature)
      note("vLLM refuses a temperature above 2, so it must be lowered.");
    note(concat("Corral cut each conversation to ", params_.max_input_tokens,
                " tokens. vLLM reads it whole, and refuses one over ", context_tokens(), "."));
    note(
        "Corral left thoughts out of a reply, and trimmed its white space. For a model that "
        "thinks, give vLLM its --reasoning-parser.");
    note(
        "Corral kept a special token that a user typed as ordinary text. vLLM reads it as the "
        "token.");
  }

  [[nodiscard]] Json sampling() const {
    Json all = params_;
    for (const char* name : {"stopping_words", "max_input_tokens", "max_output_tokens", "best_of"})
      all.erase(name);
    return all;
  }

  // None of the repo's own sampling settings is kept, since Corral used none of them.
  [[nodiscard]] Json generation_config() const {
    Json config = sampling();
    const Json own = json_or_empty(model_ / checkpoint::kGenerationConfigFile);
    for (const char* name : {"bos_token_id", "pad_token_id"}) {
      if (own.contains(name)) config[name] = own[name];
    }
    if (!end_ids_.empty()) config["eos_token_id"] = end_ids_;
    config["do_sample"] = params_.temperature > 0;
    config["max_new_tokens"] = params_.max_output_tokens;
    return config;
  }

  [[nodiscard]] Json request() const {
    Json body = sampling();
    body["model"] = id_;
    body["messages"] = Json::array({Json{{"role", "user"}, {"content", "Hello!"}}});
    body["max_tokens"] = params_.max_output_tokens;
    if (!stops_.empty()) body["stop"] = stops_;
    if (needs_special_tokens_) body["add_special_tokens"] = true;
    return body;
  }

  // An id has only letters, digits, dashes and underscores, but this one came over the network.
  [[nodiscard]] std::string script() const {
    constexpr std::size_t kUsualMostStops = 4;
    return concat(
        "#!/bin/sh\n# Further arguments go to vLLM, and override these.\ncd \"$(dirname \"$0\")\" "
        "|| exit\n",
        stops_.size() > kUsualMostStops
            ? concat("export VLLM_MAX_STOP_STRINGS=", stops_.size(), "\n")
            : "",
        "exec vllm serve . --served-model-name='", replaced(id_, "'", "'\\''"),
        "' --host 127.0.0.1 \\\n",
        "  --chat-template chat_template.jinja --chat-template-content-format string \\\n",
        "  --generation-config auto --max-model-len ", context_tokens(),
        !ran_natively() && recipe_.at("quantization") == "fp8" ? " --quantization fp8_per_tensor"
                                                               : "",
        " \"$@\"\n");
  }

  [[nodiscard]] std::string readme() const {
    std::string text = concat("# ", id_, R"(

These are the weights, the prompt format and the sampling settings with which Corral rated it.

```sh
./serve.sh    # runs `vllm serve`; for other machines, add --host 0.0.0.0 --api-key KEY
curl http://127.0.0.1:8000/v1/chat/completions -H 'Content-Type: application/json' -d @request.json
```

The system message is the memory. A request's `chat_template_kwargs` can set `bot_name`, `user_name`
and `example_prompt`. `generation_config.json` holds the sampling defaults, and the stopping words
that are special tokens.

## What vLLM does not reproduce

)");
    for (const std::string& difference : result_.differences) text += "- " + difference + "\n";
    return text;
  }

  const Json& recipe_;
  fs::path model_;
  tokenizer::Tokenizer tokenizer_;
  chat::Format format_;
  GenerationParams params_;
  std::string id_;
  std::set<tokenizer::TokenId> end_ids_;
  std::vector<std::string> stops_;  // the stopping words that are not tokens
  bool needs_special_tokens_ = false;
  VllmRecipe result_;
};

}  // namespace

VllmRecipe vllm_recipe(const Json& recipe, const fs::path& model) {
  return RecipeWriter(recipe, model).write();
}

}  // namespace corral::cli
