// The adapters that a worker serves beside its model, and vLLM's routes that load and unload them.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "base/net/http.h"
#include "inference/worker/model.h"

namespace corral::worker {

// Only the event loop touches it.
class Adapters {
 public:
  // `base` came from `base_folder`. Only a folder directly inside `folder` is loaded, and none if
  // that is empty.
  Adapters(const Model& base, std::filesystem::path base_folder, std::filesystem::path folder)
      : base_(base), base_folder_(std::move(base_folder)), folder_(std::move(folder)) {}

  // What a request's `model` names. A worker that loads no adapters takes any name for its own;
  // one that does must never answer for a missing adapter with the base.
  [[nodiscard]] Model named(const Json& name) const;
  [[nodiscard]] const std::map<std::string, Model>& loaded() const { return loaded_; }

  // POST /v1/load_lora_adapter and /v1/unload_lora_adapter. Requests in flight keep their adapter.
  net::Task<net::Response> load(const net::Request& http);
  net::Task<net::Response> unload(const net::Request& http);

 private:
  [[nodiscard]] Model read(const std::string& name, const std::filesystem::path& path) const;
  void refuse_if_taken(const std::string& name) const;

  const Model& base_;
  std::filesystem::path base_folder_;
  std::filesystem::path folder_;
  std::map<std::string, Model> loaded_;
};

}  // namespace corral::worker
