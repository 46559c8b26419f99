#include "app/api/chat_completion.h"
#include "app/api/routes.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

namespace corral::api {
namespace {

constexpr std::string_view kArenaModel = "arena";

bool is_app_or_admin(const Principal& caller) { return caller.role != Role::kDeveloper; }

bool is_offered_to(const Submission& submission, const Principal& caller) {
  return submission.is_serving() && !submission.is_classifier() &&
         (is_app_or_admin(caller) || submission.is_managed_by(caller));
}

Json model_entry(std::string_view id, std::int64_t created_ms, const std::string& owner) {
  return {{"id", id}, {"object", "model"}, {"created", created_ms / 1000}, {"owned_by", owner}};
}

net::Task<Json> offered_models(const net::Request& request, const Access& access,
                               const Directory& directory) {
  const Principal caller = co_await access.require_any_key(request);
  const std::vector<Submission> serving = co_await directory.serving();
  Json models = Json::array();
  if (is_app_or_admin(caller)) {
    for (const auto alias : {kChampion, kArenaModel}) {
      models.push_back(model_entry(alias, 0, "corral"));
    }
  }
  for (const Submission& one : serving) {
    if (is_offered_to(one, caller))
      models.push_back(model_entry(one.id, one.created_ms, one.owner));
  }
  co_return models;
}

net::Response model_not_found(const net::Request& request, const std::string& message) {
  Json body = Json::parse(net::error_response(request.path, 404, message).body);
  body["error"]["param"] = "model";
  body["error"]["code"] = "model_not_found";
  return net::json_response(body, 404);
}

std::string no_such_model(const std::string& model) {
  return "There is no model " + model + " for this key; GET /v1/models lists those that there are.";
}

net::Task<net::Response> list_models(const net::Request& request, const Access& access,
                                     const Directory& directory) {
  Json reply;
  reply["data"] = co_await offered_models(request, access, directory);
  reply["object"] = "list";
  co_return net::json_response(reply);
}

net::Task<net::Response> show_model(const net::Request& request, const Access& access,
                                    const Directory& directory) {
  const Json models = co_await offered_models(request, access, directory);
  for (const Json& model : models) {
    if (model["id"] == request.params.at("id")) co_return net::json_response(model);
  }
  co_return model_not_found(request, no_such_model(request.params.at("id")));
}

// Throws kNotFound, also for one that is not deployed: OpenAI's clients would repeat a 409.
net::Task<Submission> requested_model(const Directory& directory, const Principal& caller,
                                      const std::string& model) {
  const std::optional<Submission> found = co_await directory.find(model);
  if (!found || !(is_app_or_admin(caller) || found->is_managed_by(caller))) {
    throw not_found(no_such_model(model));
  }
  if (!found->is_serving()) {
    throw not_found(concat(model, " is ", name_of(found->lifecycle.status),
                           "; only a deployed submission can chat."));
  }
  co_return *found;
}

// Who writes the replies. It is copied into a streamed reply, which outlives its handler.
struct Writers {
  const Settings& settings;
  const Directory& directory;
  serving::Replier& replier;
  arena::Battles& battles;
  experiments::Traffic& traffic;
  Principal caller;
};

net::Task<> write_choice(const Writers& writers, const Submission& submission,
                         const chat::Conversation& conversation, ChatSampling sampling,
                         std::size_t choice, ChatCompletion& completion) {
  serving::ReplyOptions options{.counted_for = submission.id,
                                .hides_cause = !submission.is_managed_by(writers.caller)};
  if (sampling.seed) options.seed = *sampling.seed ^ static_cast<std::int64_t>(choice << 16U);
  serving::ChatModel model =
      serving::chat_model_of(serving::pick_speaker(submission, options.seed));
  sampling.apply(model.params);
  if (completion.streams()) {
    options.on_text = [&](const std::string& text) { completion.add_text(choice, text); };
  }
  const serving::Answer answer = co_await writers.replier.reply(
      std::move(model), conversation, writers.settings.arena.reply_timeout_s, std::move(options));
  if (!completion.streams()) completion.add_text(choice, answer.text);
  completion.set_input_tokens(answer.input_tokens);
  completion.set_cut(answer.cut);
  completion.finish(choice, answer.is_cut_off, answer.output_tokens);
}

net::Task<> write_replies(const Writers& writers, const Submission& submission,
                          const chat::Conversation& conversation, const ChatSampling& sampling,
                          std::size_t choices, ChatCompletion& completion) {
  completion.begin("chatcmpl-" + random_hex(16), submission.id, choices);
  std::vector<net::Task<>> replies;
  replies.reserve(choices);
  for (std::size_t choice = 0; choice < choices; ++choice) {
    replies.push_back(
        write_choice(writers, submission, conversation, sampling, choice, completion));
  }
  return net::all(std::move(replies));
}

// An app's user, and their place in the running experiment.
struct KnownUser {
  std::string pseudonym;  // empty if the request names none
  experiments::Assignment assignment;
};

net::Task<> write_for_user(const Writers& writers, const Submission& submission,
                           const ChatRequest& chat, const ChatSampling& sampling, KnownUser user,
                           ChatCompletion& completion) {
  const chat::Conversation& conversation = chat.conversation;
  experiments::Turn& turn = user.assignment.turn;
  const std::int64_t began_ms = now_ms();
  const Stopwatch watch;
  std::exception_ptr failure;
  try {
    co_await write_replies(writers, submission, conversation, sampling, chat.choices, completion);
  } catch (const std::exception& error) {
    failure = std::current_exception();
    // A user who leaves a reply half read has had it, and one who gives up waiting has not.
    turn.has_failed = turn.has_failed || !net::is_cancellation(error) || !completion.has_streamed();
  }
  if (!user.pseudonym.empty()) {
    turn.latency_s = watch.seconds();
    writers.traffic.record(user.pseudonym, std::move(user.assignment), conversation);
    // A user may go on from a reply that was cut short.
    if (!failure || completion.has_streamed())
      writers.traffic.record_texts(user.pseudonym, began_ms, conversation, submission.id,
                                   completion.texts());
  }
  if (failure) std::rethrow_exception(failure);
}

const char* user_field(const Json& body) {
  return member(body, "user").is_null() && body.contains("safety_identifier") ? "safety_identifier"
                                                                              : "user";
}

// Only a battle needs a user, so here a `user` that names nobody is no error.
net::Task<KnownUser> user_of(const Writers& writers, const Json& body, const std::string& model) {
  const bool is_for_champion = model == kChampion;
  if (!is_app_or_admin(writers.caller) || member(body, user_field(body)).is_null() ||
      !(is_for_champion || writers.settings.retention.behaviour_pairs)) {
    co_return KnownUser();
  }
  KnownUser user;
  try {
    user.pseudonym =
        writers.directory.vault.pseudonym(auth::voter_name(writers.caller, body, user_field(body)));
  } catch (const Error&) {
    co_return KnownUser();
  }
  if (is_for_champion) user.assignment = co_await writers.traffic.assign(user.pseudonym);
  co_return user;
}

// Nothing for a turn outside the operator's share, or a battle that did not finish in time.
net::Task<std::optional<arena::OpenedBattle>> try_battle(const Writers& writers,
                                                         const arena::Participant& who,
                                                         const chat::Conversation& conversation) {
  if (!writers.battles.is_battle_turn()) co_return std::nullopt;
  try {
    co_return co_await writers.battles.open(who, conversation,
                                            writers.settings.arena.battle_deadline_s);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
  }
  co_return std::nullopt;
}

// A model's own count of tokens, or its reason for stopping, could tell which side it is. So the
// counts are estimates from the text alone, and both sides "stop". Two replies that are the same
// leave nothing to choose, so they go out as a turn with no battle.
void write_battle(const arena::OpenedBattle& battle, const chat::Conversation& conversation,
                  ChatCompletion& completion) {
  const std::size_t choices = battle.writer.empty() ? 2 : 1;
  if (choices == 2) {
    completion.begin(battle.id, std::string(kArenaModel), choices);
  } else {
    completion.begin("chatcmpl-" + random_hex(16), battle.writer, choices);
  }
  std::vector<Segment> input{{conversation.memory}, {conversation.prompt}};
  for (const chat::Message& message : conversation.chat_history) input.push_back({message.message});
  completion.set_input_tokens(chat::estimate_tokens(input));
  const std::array<Segment, 2> replies{Segment{battle.reply_a}, Segment{battle.reply_b}};
  for (std::size_t side = 0; side < choices; ++side) {
    completion.add_text(side, replies.at(side).text);
    completion.finish(side, false, chat::estimate_tokens({&replies.at(side), 1}));
  }
}

net::Task<> write_arena_turn(const Writers& writers, const arena::Participant& who,
                             const chat::Conversation& conversation, ChatCompletion& completion) {
  if (const auto battle = co_await try_battle(writers, who, conversation)) {
    write_battle(*battle, conversation, completion);
    co_return;
  }
  const Submission reigning = co_await writers.directory.champion();
  const std::vector<Submission> answerers = co_await writers.battles.answerers(reigning);
  const ChatSampling its_own;
  for (const Submission& answerer : answerers) {
    try {
      co_return co_await write_replies(writers, answerer, conversation, its_own, 1, completion);
    } catch (const Error&) {
      if (&answerer == &answerers.back() || completion.has_streamed()) throw;
    }
  }
}

net::Task<net::Response> complete_chat(const net::Request& request, const Access& access,
                                       const Settings& settings, const Directory& directory,
                                       serving::Replier& replier, arena::Battles& battles,
                                       experiments::Traffic& traffic) {
  const Principal caller = co_await access.require_any_key(request);
  const Json body = request.json();
  const ChatRequest chat = parse_chat_request(body);
  const Writers writers{settings, directory, replier, battles, traffic, caller};
  ChatCompletion::Author author;
  if (chat.model == kArenaModel) {
    auth::check_role(caller, Role::kApp);
    if (chat.choices != 2) {
      throw invalid("The model arena is a battle, and needs n: 2; for one reply, ask champion.");
    }
    const std::string voter = auth::voter_name(caller, body, user_field(body));
    access.rates().count_turn(request, caller, voter);
    const arena::Participant who{caller.account(), voter, false, chat.tags};
    author = [writers, who, chat](ChatCompletion& completion) {
      return write_arena_turn(writers, who, chat.conversation, completion);
    };
  } else {
    const ChatSampling sampling = parse_chat_sampling(body, settings.limits);
    KnownUser user = co_await user_of(writers, body, chat.model);
    std::optional<Submission> submission = std::exchange(user.assignment.speaker, std::nullopt);
    try {
      if (!submission) submission = co_await requested_model(directory, caller, chat.model);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;
      co_return model_not_found(request, error.what());
    }
    author = [writers, speaker = *std::move(submission), sampling, chat,
              user](ChatCompletion& completion) {
      return write_for_user(writers, speaker, chat, sampling, user, completion);
    };
  }
  co_return co_await ChatCompletion::respond(chat, std::move(author));
}

}  // namespace

void add_openai_routes(net::Router& router, const Access& access, const Settings& settings,
                       const Directory& directory, serving::Replier& replier,
                       arena::Battles& battles, experiments::Traffic& traffic) {
  router.add("GET", "/v1/models", bound(list_models, access, directory));
  router.add("GET", "/v1/models/{id}", bound(show_model, access, directory));
  router.add("POST", "/v1/chat/completions",
             bound(complete_chat, access, settings, directory, replier, battles, traffic));
}

}  // namespace corral::api
