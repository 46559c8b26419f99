#include "inference/worker/adapters.h"

#include <optional>

#include "base/text.h"
#include "inference/checkpoint/repo_files.h"
#include "inference/checkpoint/served_adapter.h"
#include "inference/worker/inputs.h"

namespace corral::worker {
namespace {

Error no_such_adapter(const std::string& name) {
  return not_found(concat("This worker has no model or adapter named '", excerpt(name), "'."));
}

}  // namespace

Model Adapters::named(const Json& name) const {
  if (folder_.empty() || name.is_null() || name == base_.name) return base_;
  if (!name.is_string()) throw invalid("model must be a text.");
  const auto found = loaded_.find(name.get<std::string>());
  if (found == loaded_.end()) throw no_such_adapter(name);
  return found->second;
}

void Adapters::refuse_if_taken(const std::string& name) const {
  if (name != base_.name && !loaded_.contains(name)) return;
  throw conflict(concat("This worker has a model named '", excerpt(name), "' already."));
}

Model Adapters::read(const std::string& name, const fs::path& path) const {
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  if (missing || !fs::equivalent(real.parent_path(), folder_, missing))
    throw invalid("lora_path must be a folder directly inside the one that --adapters names.");
  Model model = base_;
  model.name = name;
  if (fs::exists(real / checkpoint::kTokenizerFile))
    model.tokenizer = tokenizer::Tokenizer::shared(real);
  model.adapter = checkpoint::load_adapter(*model.engine, base_folder_, real,
                                           model.tokenizer.end_of_text_ids());
  return model;
}

net::Task<net::Response> Adapters::load(const net::Request& http) {
  if (folder_.empty()) throw invalid("This worker loads adapters only if it is given --adapters.");
  const Json body = http.json();
  request_fields(body).refuse_unknown({"lora_name", "lora_path"});
  const std::string name = required_string(body, "lora_name");
  const fs::path path = required_string(body, "lora_path");
  refuse_if_taken(name);
  std::optional<Model> model;
  co_await net::run_blocking([&] { model = read(name, path); });
  refuse_if_taken(name);
  loaded_.emplace(name, std::move(model).value());
  co_return net::json_response(Json::object({{"loaded", name}}));
}

net::Task<net::Response> Adapters::unload(const net::Request& http) {
  const Json body = http.json();
  request_fields(body).refuse_unknown({"lora_name"});
  const std::string name = required_string(body, "lora_name");
  auto unloaded = loaded_.extract(name);
  if (!unloaded) throw no_such_adapter(name);
  // A GPU frees it only between steps.
  co_await net::run_blocking([&] { unloaded.mapped().adapter.reset(); });
  co_return net::json_response(Json::object({{"unloaded", name}}));
}

}  // namespace corral::worker
