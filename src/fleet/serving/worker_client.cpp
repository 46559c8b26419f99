#include "fleet/serving/worker_client.h"

namespace corral::serving {

net::Task<MaybeTokenizer> WorkerClient::tokenizer_of(std::string artifact_id) {
  if (artifact_id.empty()) co_return std::nullopt;
  if (const auto found = tokenizers_.find(artifact_id); found != tokenizers_.end()) {
    co_return found->second;
  }
  const fs::path folder = co_await catalog_.small_files(artifact_id);
  const tokenizer::Tokenizer loaded =
      co_await net::blocking([&] { return tokenizer::Tokenizer::shared(folder); });
  co_return tokenizers_.emplace(artifact_id, loaded).first->second;
}

void WorkerClient::retain_tokenizers(const std::set<std::string>& artifact_ids) {
  std::erase_if(tokenizers_,
                [&](const auto& entry) { return !artifact_ids.contains(entry.first); });
}

bool WorkerClient::is_free(const std::string& worker, int busy_replies) const {
  return workers_.is_ready(worker) && workers_.handles_held(worker) < busy_replies;
}

net::Task<std::string> WorkerClient::send(std::string worker, net::Call call) {
  const std::string path = call.url;
  call.method = call.body.empty() ? "GET" : "POST";
  call.is_direct = true;
  call.timeout_s = 0;
  runtime::WorkerHandle replica;
  try {
    replica = co_await workers_.acquire(worker);
  } catch (const Error& error) {
    throw unavailable(error.what());  // whatever keeps it from starting, this call is not at fault
  }
  bool has_streamed = false;
  if (call.on_data) {
    call.on_data = [&has_streamed, onward = call.on_data](const net::Reply& reply,
                                                          std::string_view bytes) {
      has_streamed = true;
      onward(reply, bytes);
    };
  }
  // A replica that has just died looks the least busy, so one other gets a try.
  net::Reply reply;
  for (bool is_first = true; reply.status == 0; is_first = false) {
    call.url = replica->url + path;
    call.bearer = replica->key;
    try {
      reply = co_await client_.send(call);
    } catch (const Error&) {
      replica = workers_.other_replica(worker, replica->url);
      if (!replica || !is_first || has_streamed) throw;
    }
  }
  if (!reply.ok())
    throw Error(net::error_kind(reply.status), "The worker refused: " + reply.complaint());
  co_return std::move(reply.body);
}

net::Task<Json> WorkerClient::ask(std::string worker, std::string path, Json body) {
  const net::Call call{.url = path, .body = body.is_null() ? "" : dump_json(body)};
  co_return parse_json(co_await send(worker, call), "The worker's answer");
}

}  // namespace corral::serving
