#include "fleet/platforms/vllm_arguments.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace corral::platforms {
namespace {

using OptionNames = std::initializer_list<std::string_view>;

// The last that is given. A long option may have underscores, and may be cut short.
std::optional<std::string> option_value(const std::vector<std::string>& words, OptionNames names) {
  constexpr std::size_t kShortestAbbreviation = 8;  // "--tensor"
  std::optional<std::string> value;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    const std::string given = replaced(words[i].substr(0, equals), "_", "-");
    const auto is_given = [&](std::string_view name) {
      return name == given || (given.size() >= kShortestAbbreviation && name.starts_with(given));
    };
    if (std::ranges::none_of(names, is_given)) continue;
    const std::string next = i + 1 < words.size() ? words[i + 1] : "";
    value = equals == std::string::npos ? next : words[i].substr(equals + 1);
  }
  return value;
}

// vLLM reads a length of 8k as 8,000, and 8K as 8,192.
std::optional<double> option_number(const std::vector<std::string>& words, OptionNames names,
                                    double least, double most) {
  const std::optional<std::string> text = option_value(words, names);
  if (!text) return std::nullopt;
  const double unit = text->ends_with('k') ? 1000 : text->ends_with('K') ? 1024 : 1;
  const double number =
      unit * parse_double(text->substr(0, text->size() - (unit > 1 ? 1 : 0))).value_or(0);
  if (number >= least && number <= most) return number;
  throw invalid(concat(*names.begin(), " in platforms.vllm_arguments must be a number from ", least,
                       " to ", static_cast<int>(most), ", not ", in_quotes(*text), "."));
}

}  // namespace

VllmArguments read_vllm_arguments(const std::vector<std::string>& arguments) {
  const auto parallel_size = [&](OptionNames names) {
    return static_cast<int>(option_number(arguments, names, 1, 64).value_or(1));
  };
  VllmArguments read{
      .gpus = parallel_size({"--tensor-parallel-size", "-tp"}) *
              parallel_size({"--pipeline-parallel-size", "-pp"}) *
              parallel_size({"--data-parallel-size", "-dp"}) *
              parallel_size({"--prefill-context-parallel-size", "-pcp"}),
      .gpu_share = option_number(
          arguments, {"--gpu-memory-utilization", "--device-memory-utilization"}, 0.01, 1)};
  const std::optional<std::string> context = option_value(arguments, {"--max-model-len"});
  if (ascii_lower(context.value_or("")) == "auto" || context == "-1") return read;
  if (const auto tokens = option_number(arguments, {"--max-model-len"}, 2, 1 << 30))
    read.context_tokens = static_cast<int>(*tokens);
  return read;
}

}  // namespace corral::platforms
