// llama.cpp's server, for GGUF files. A quantization is the type of one of the repo's files.
#include <algorithm>

#include "base/text.h"
#include "fleet/platforms/platform.h"

namespace corral::platforms {
namespace {

class LlamaServer final : public Platform {
 public:
  // It refuses a request for more choices than it has slots.
  static constexpr int kSlots = 8;

  LlamaServer()
      : Platform({.name = "llama-server",
                  .label = "On llama-server, from a GGUF repo",
                  .default_quantization = "gguf",
                  .takes_tokenizer_repo = true,
                  .chooses_its_gpus = true,
                  .max_choices = kSlots,
                  .reserved_variables = {{"LLAMA_API_KEY", "Corral makes each worker's key"}}}) {}

  // Prompts go to every platform as token ids, so Corral needs a tokenizer that it can read.
  net::Task<artifacts::Inspection> inspect(artifacts::Hub& hub,
                                           ModelRequest request) const override {
    Source weights = co_await artifacts::inspect_gguf(hub, request.name, request.quantization);
    const bool is_named = !request.tokenizer.repo.empty();
    artifacts::Inspection found;
    try {
      found = co_await artifacts::inspect(hub, is_named ? request.tokenizer : request.name,
                                          artifacts::Wanted::kTokenizer);
    } catch (const Error& error) {
      if (is_named || error.kind() != ErrorKind::kInvalid) throw;
      throw invalid(concat(error.what(),
                           " Set tokenizer_repo to the repo that the GGUF file was made from."));
    }
    weights.base.push_back(found.source);
    found.source = weights;
    co_return found;
  }

  // It does not say beforehand what memory it will take, so that is a guess.
  std::uint64_t estimate(const artifacts::Inspection& /*found*/, const Host& host,
                         Weights& weights) const override {
    weights.model = {.architecture = "GGUF",
                     .worker_memory_bytes = 2 * weights.source.bytes() + 1'000'000'000};
    if (host.pod_gpus > 0) weights.model.gpus[kClusterGpu] = host.pod_gpus;
    return weights.source.bytes();
  }

  [[nodiscard]] std::vector<std::string> warnings(const Weights& /*weights*/,
                                                  const GenerationParams& params,
                                                  const Host& /*host*/) const override {
    if (params.presence_penalty == 0 && params.frequency_penalty == 0) return {};
    return {concat("llama-server's presence and frequency penalties also count ",
                   params.repetition_penalty == 1 ? "the end of " : "",
                   "the prompt, where the native engine's count only the reply.")};
  }

  // The file's own context length is learnt only from a running worker, so it cannot set the size.
  // The slots share one cache, which holds one chat of the longest kind, or one of the default
  // length in each slot.
  [[nodiscard]] Launch launch(const Weights& weights, const fs::path& folder,
                              const Host& host) const override {
    constexpr int kDefaultChatTokens = 4096 + 512;
    const int cache_tokens = std::max(
        host.max_context_tokens, kSlots * std::min(host.max_context_tokens, kDefaultChatTokens));
    return {
        {"--model", folder / weights.source.files.at(0).name, "--alias", kServedName, "--threads",
         concat(host.threads), "--parallel", concat(kSlots), "--ctx-size", concat(cache_tokens),
         "--kv-unified", "--cache-ram", "0", "--no-jinja", "--no-slots", "--offline"},
        "LLAMA_API_KEY"};
  }

  [[nodiscard]] net::Task<ModelFacts> verify(AskWorker ask, ModelFacts facts,
                                             tokenizer::Tokenizer tokenizer) const override {
    const std::string sample = "Hello there, said the lighthouse keeper, and counted the ships.";
    const Json body = {{"content", sample}};
    const Json theirs = co_await ask("/tokenize", body);
    if (theirs.at("tokens") != Json(tokenizer.encode(sample, tokenizer::Specials::kWithout))) {
      throw invalid(
          "The tokenizer is not the GGUF file's; set tokenizer_repo to the repo that the file was "
          "made from.");
    }
    const Json listed = co_await ask("/v1/models", nullptr);
    const Json& about = listed.at("data").at(0).at("meta");
    facts.parameters = about.at("n_params").get<std::uint64_t>();
    facts.context_length = about.at("n_ctx_train");
    co_return facts;
  }

  // It applies the temperature last unless it is told otherwise, and drops a special token from the
  // text before it looks for stopping words.
  void complete_request(Json& body, const GenerationParams& params,
                        const SpecialTokens& special) const override {
    Json& preserved = body["preserved_tokens"] = special.shown;
    for (const auto& stop : special.stops) preserved.push_back(stop.first);
    body["samplers"] = {"penalties", "temperature", "min_p", "top_k", "top_p"};
    // All three penalties share one window, and the repetition penalty's is the whole text.
    body["repeat_penalty"] = params.repetition_penalty;
    body["repeat_last_n"] =
        params.max_output_tokens + (params.repetition_penalty == 1 ? 0 : body.at("prompt").size());
    body["logprobs"] = 1;
  }
};

}  // namespace

const Platform& llama_server_platform() {
  static const LlamaServer platform;
  return platform;
}

}  // namespace corral::platforms
