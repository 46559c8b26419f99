#include "domain/generation.h"

#include <algorithm>
#include <limits>

#include "base/text.h"

namespace corral {
namespace {

constexpr std::size_t kMaxStoppingWordBytes = 200;
constexpr int kNoLimit = std::numeric_limits<int>::max();

void read_stopping_words(Fields& fields, std::vector<std::string>& out) {
  const Json& words = fields.take("stopping_words");
  if (words.is_null()) return;
  const auto is_word = [](const Json& word) {
    const auto* text = word.get_ptr<const std::string*>();
    return text != nullptr && !text->empty() && text->size() <= kMaxStoppingWordBytes;
  };
  if (!words.is_array() || words.size() > kMaxStoppingWords ||
      !std::all_of(words.begin(), words.end(), is_word)) {
    return fields.refuse("stopping_words",
                         concat("a list of at most ", kMaxStoppingWords, " strings of 1 to ",
                                kMaxStoppingWordBytes, " bytes"));
  }
  out = words.get<std::vector<std::string>>();
}

}  // namespace

GenerationParams default_generation_params() {
  GenerationParams params;
  const Json all = params;
  for (const auto& item : all.items()) params.defaulted.insert(item.key());
  return params;
}

GenerationParams parse_generation_params(const Json& json, GenerationParams params,
                                         const GenerationLimits& limits, Problems& problems) {
  using Double = std::numeric_limits<double>;
  params.max_input_tokens = std::min(params.max_input_tokens, limits.max_input_tokens);
  params.max_output_tokens = std::min(params.max_output_tokens, limits.max_output_tokens);
  params.best_of = std::min(params.best_of, limits.best_of);

  Fields fields(json, "generation_params", problems);
  fields.read("temperature", params.temperature, 0, Double::max(), "that is 0 or more");
  fields.read("top_p", params.top_p, Double::min(), 1, "above 0 and at most 1");
  fields.read("min_p", params.min_p, 0, 1, "from 0 to 1");
  fields.read("top_k", params.top_k, -1, kNoLimit);
  params.top_k = std::max(params.top_k, 0);
  fields.read("presence_penalty", params.presence_penalty, -2, 2, "from -2 to 2");
  fields.read("frequency_penalty", params.frequency_penalty, -2, 2, "from -2 to 2");
  fields.read("repetition_penalty", params.repetition_penalty, 0.01, 100, "from 0.01 to 100");
  read_stopping_words(fields, params.stopping_words);
  fields.read("max_input_tokens", params.max_input_tokens, 1, limits.max_input_tokens);
  fields.read("max_output_tokens", params.max_output_tokens, 1, limits.max_output_tokens);
  fields.read("best_of", params.best_of, 1, limits.best_of);
  fields.refuse_unknown();
  std::erase_if(params.defaulted,
                [&](const std::string& name) { return !member(json, name).is_null(); });
  return params;
}

}  // namespace corral
