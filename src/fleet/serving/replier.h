// One reply: format the conversation, generate N candidates, and rank them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/vault.h"
#include "domain/battle.h"
#include "fleet/serving/chat_model.h"
#include "fleet/serving/remote.h"
#include "fleet/serving/scores.h"
#include "fleet/serving/traffic.h"
#include "fleet/serving/version_watch.h"

namespace corral::serving {

struct Answer {
  std::string model_input;  // the prompt's text; for a chat endpoint, the messages as JSON
  chat::Cut cut;
  // An endpoint's own counts, where it gives them. Otherwise the prompt's, and the best
  // candidate's.
  std::size_t input_tokens = 0;
  std::size_t output_tokens = 0;
  ReplyUsage usage;
  std::vector<chat::Candidate> candidates;
  // The rest is about the best candidate.
  std::string text;
  bool is_cut_off = false;
  std::optional<std::string> reward_input;  // what the reward model read

  [[nodiscard]] ReplyLosses losses() const { return {!cut.is_empty(), is_cut_off}; }
};

struct ReplyOptions {
  std::optional<std::int64_t> seed;
  // Gets the reply in pieces that join to Answer::text. With several candidates there is one piece.
  OnText on_text;
  bool is_background = false;   // no person waits for it, so other work need not give way
  bool is_check = false;        // like background work, it may pass the limit on replies in flight
  bool is_full_length = false;  // on a worker, every candidate takes all its tokens
  bool may_be_empty = is_full_length;

  std::string counted_for;  // the submission in whose record it counts, if any
  // It is for a battle, and the caller will count it unless it fails. A record that changed at once
  // would show who is in a blind battle.
  bool is_counted_later = false;
  // A model's own complaint may tell of its developer's account, or quote the conversation.
  bool hides_cause = false;
};

// The model's worker has as many requests in flight as workers.max_replies allows.
struct Overloaded : Error {
  Overloaded() : Error(ErrorKind::kUnavailable, "The model is busy; try again in a moment.") {}
};

// The model said nothing outside its thoughts.
struct EmptyReply : Error {
  EmptyReply(bool cut_off, int max_output_tokens);
  bool is_cut_off;
};

class Replier {
 public:
  struct Counts {
    ReplyCounts replies;
    LiveUsage usage;
  };

  Replier(const Settings& settings, const runtime::Host& host, net::Client& client,
          WorkerClient& workers, Machines& machines, const Vault& vault)
      : settings_(settings),
        host_(host),
        client_(client),
        workers_(workers),
        machines_(machines),
        vault_(vault) {}

  // Running out of time is an Error of kind kUnavailable, and stops the generation. One reply too
  // many is refused at once, as Overloaded. A reply with no text is thrown as EmptyReply.
  net::Task<Answer> reply(ChatModel model, const chat::Conversation& conversation, double timeout_s,
                          ReplyOptions options = {});

  // Only `model_input`, `cut` and `input_tokens`. No worker need be running.
  net::Task<Answer> preview(ChatModel model, const chat::Conversation& conversation);

  // Whether its workers are up, and each has fewer than `busy_replies` in flight.
  [[nodiscard]] bool is_free(const Submission& submission, int busy_replies) const;

  // Adds a battle's reply to its submission's record, and releases the versions that are held for
  // it.
  void count_voted(const std::string& submission_id, ReplyLosses losses,
                   const std::optional<ReplyUsage>& usage);
  // Those since the last call, by submission.
  std::map<std::string, Counts> take_counts() { return std::exchange(counts_, {}); }
  VersionWatch& versions() { return versions_; }

 private:
  struct Input;

  void count_answer(const Answer& answer, const ReplyOptions& options);
  void count_failure(const ReplyOptions& options, const ReplyUsage& usage = {});
  void count_losses(const std::string& submission_id, ReplyLosses losses, bool is_empty);
  // Counts one more reply on the worker, for as long as the result lives.
  net::Guard admit(const OnWorker& worker, const ReplyOptions& options);
  net::Task<Answer> answer(ChatModel& model, const chat::Conversation& conversation,
                           const ReplyOptions& options, std::int64_t deadline_ms);
  net::Task<Choices> generate(const ChatModel& model, const Input& input,
                              const ReplyOptions& options, std::int64_t deadline_ms);
  net::Task<> rank(const ScoringModel& reward, const chat::Conversation& conversation,
                   Answer& answer);

  const Settings& settings_;
  const runtime::Host& host_;
  net::Client& client_;
  WorkerClient& workers_;
  Machines& machines_;
  const Vault& vault_;
  std::map<std::string, int> in_flight_;             // by worker
  std::map<std::string, EndpointClient> endpoints_;  // by submission
  std::map<std::string, Counts> counts_;
  VersionWatch versions_;
};

}  // namespace corral::serving
