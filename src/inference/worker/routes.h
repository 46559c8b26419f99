#pragma once

#include "base/net/http.h"
#include "inference/worker/adapters.h"
#include "inference/worker/model.h"

namespace corral::worker {

// POST /classify: vLLM's shape, but raw scores unless `use_activation` is true.
net::Task<net::Response> classify(const Model& model, const net::Request& http);

// POST /v1/completions, whole or as server-sent events.
net::Task<net::Response> complete(const Adapters& models, const net::Request& http);

// KServe's POST /v1/models/{name}:predict: a classifier's scores, or a reply's text, for each
// instance.
net::Task<net::Response> predict(const Model& model, const net::Request& http);

}  // namespace corral::worker
