#include "inference/worker/worker.h"

#include "base/hash.h"
#include "base/net/router.h"
#include "base/net/server.h"
#include "base/system.h"
#include "inference/worker/inputs.h"
#include "inference/worker/model.h"
#include "inference/worker/routes.h"

namespace corral::worker {
namespace {

// After a signal, requests in flight get this long.
constexpr double kDrainSeconds = 2;

Model load(const WorkerOptions& options, const net::Executor& executor) {
  // The tokenizer's JSON is parsed and freed before the weights take their memory.
  const auto tokenizer = tokenizer::Tokenizer::shared(options.folder);
  checkpoint::LoadOptions load_options = options.load;
  load_options.sampleable_ids = static_cast<int>(tokenizer.vocabulary_size());
  load_options.eos_ids = tokenizer.end_of_text_ids();
  checkpoint::LoadedModel loaded = checkpoint::load_model(options.folder, load_options);
  return {options.name, executor, tokenizer, loaded.summary, std::move(loaded.engine)};
}

net::Task<net::Response> health(const Model& model, const net::Request& /*http*/) {
  constexpr double kLongestStepS = 300;
  if (model.engine->step_seconds() > kLongestStepS) throw unavailable("The engine has hung.");
  Json reply;
  reply["status"] = "ok";
  reply["version"] = version();
  reply["processor"] = processor_name();
  reply["open_requests"] = *model.open_requests;
  co_return net::json_response(reply);
}

Json model_card(const Model& model) {
  return {{"id", model.name},
          {"object", "model"},
          {"created", 0},
          {"owned_by", "corral"},
          {"max_model_len", model.summary.context_length}};
}

net::Task<net::Response> list_models(const Model& model, const Adapters& adapters,
                                     const net::Request& /*http*/) {
  Json reply;
  reply["object"] = "list";
  reply["data"].push_back(model_card(model));
  for (const auto& adapter : adapters.loaded()) {
    reply["data"].push_back(model_card(adapter.second));
    reply["data"].back()["parent"] = model.name;
  }
  co_return net::json_response(reply);
}

// KServe's readiness check.
net::Task<net::Response> model_ready(const Model& /*model*/, const net::Request& http) {
  Json reply;
  reply["name"] = net::lookup(http.params, "name");
  reply["ready"] = true;
  co_return net::json_response(reply);
}

net::Task<net::Response> tokenize(const Adapters& models, const net::Request& http) {
  Json body;
  co_await net::run_blocking([&] { body = http.json(); });
  const Model model = models.named(member(body, "model"));
  co_return co_await net::blocking([&] {
    Fields fields = request_fields(body);
    const tokenizer::Specials specials = specials_to_add(fields);
    fields.refuse_unknown({"prompt", "model"});
    Json reply;
    reply["tokens"] = encode_input(required_string(body, "prompt"), "prompt", model, specials);
    reply["count"] = reply["tokens"].size();
    reply["max_model_len"] = model.summary.context_length;
    return net::json_response(reply);
  });
}

net::Router make_router(const Model& model, Adapters& adapters) {
  net::Router router;
  router.add("GET", "/health", std::bind_front(health, std::cref(model)));
  router.add("GET", "/v1/models",
             std::bind_front(list_models, std::cref(model), std::cref(adapters)));
  router.add("POST", "/v1/models/{name}:predict", std::bind_front(predict, std::cref(model)));
  router.add("GET", "/v1/models/{name}", std::bind_front(model_ready, std::cref(model)));
  router.add("POST", "/v1/completions", std::bind_front(complete, std::cref(adapters)));
  router.add("POST", "/tokenize", std::bind_front(tokenize, std::cref(adapters)));
  router.add("POST", "/classify", std::bind_front(classify, std::cref(model)));
  router.add("POST", "/v1/load_lora_adapter", std::bind_front(&Adapters::load, &adapters));
  router.add("POST", "/v1/unload_lora_adapter", std::bind_front(&Adapters::unload, &adapters));
  return router;
}

net::Task<> answer_requests(net::Server& server, const Model& model, const WorkerOptions& options,
                            const std::function<void(int)>& on_ready) {
  Adapters adapters(model, options.folder, options.adapters);
  const net::Router router = make_router(model, adapters);
  const net::Handler guarded = [&](net::Request& http) {
    if (options.key && http.path != "/health" && !secrets_equal(http.bearer(), *options.key)) {
      throw unauthorized("This worker needs its key, sent as 'Authorization: Bearer KEY'.");
    }
    return router.handle(http);
  };
  on_ready(server.port());
  co_await server.serve(guarded, kDrainSeconds);
}

net::Task<> run_worker(const WorkerOptions& options, const std::function<void(int)>& on_ready,
                       net::Executor executor) {
  // A port that is taken should fail before a long load, not after it.
  net::Server server(executor, {.host = options.host, .port = options.port});
  const Model model = load(options, executor);
  // In this order, signals are caught before anyone is told that the worker is ready.
  co_await net::race(net::shutdown_signal(), answer_requests(server, model, options, on_ready));
}

}  // namespace

void serve(const WorkerOptions& options, const std::function<void(int)>& on_ready) {
  net::run(
      [&](net::Executor executor) { return run_worker(options, on_ready, std::move(executor)); });
}

}  // namespace corral::worker
