// One reply: format the conversation, generate N candidates, and rank them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "artifacts/folder_store.h"
#include "auth/vault.h"
#include "chat/prompt.h"
#include "chat/reply.h"
#include "domain/submission.h"
#include "net/client.h"
#include "runtime/workers.h"
#include "tokenizer/tokenizer.h"

namespace corral::serving {

struct Answer {
  std::string model_input;  // the prompt's text; for a chat endpoint, the messages as JSON
  std::size_t input_tokens = 0;
  std::vector<chat::Candidate> candidates;
  std::string text;  // the best candidate's
};

// The most that a prompt may take: `max_input_tokens`, or what the reply leaves of the context.
std::size_t prompt_budget(const Submission& submission);

class Replier {
 public:
  Replier(net::Client& client, runtime::Workers& workers, const artifacts::FolderStore& store,
          const auth::Vault& vault)
      : client_(client), workers_(workers), store_(store), vault_(vault) {}

  // Running out of time is an Error of kind kUnavailable, and stops the generation.
  net::Task<Answer> reply(const Submission& submission, const chat::Conversation& conversation,
                          double timeout_s);

  // Whether its worker is up, and has fewer than `busy_replies` in hand.
  [[nodiscard]] bool is_free(const Submission& submission, int busy_replies) const;

  // The submission's tokenizer, loaded once for each artifact; nothing if it has none.
  net::Task<std::optional<tokenizer::Tokenizer>> tokenizer_of(const Submission& submission);
  void retain_tokenizers(const std::set<std::string>& artifact_ids);

 private:
  net::Task<Answer> answer(const Submission& submission, const chat::Conversation& conversation);
  net::Task<std::vector<chat::Candidate>> generate_natively(const Submission& submission,
                                                            Json prompt, Json stop_token_ids);

  net::Client& client_;
  runtime::Workers& workers_;
  const artifacts::FolderStore& store_;
  const auth::Vault& vault_;
  std::map<std::string, tokenizer::Tokenizer> tokenizers_;
};

}  // namespace corral::serving
