#include "app/api/replay_routes.h"

#include <boost/scope/scope_exit.hpp>

#include "app/api/replay_json.h"
#include "app/formats/conversation_file.h"
#include "app/formats/example_files.h"
#include "arena/replay/findings.h"
#include "arena/replay/inputs.h"
#include "base/hash.h"
#include "base/text.h"
#include "domain/conversation.h"
#include "store/replays.h"

namespace corral::api {
namespace {

template <bool kIsJudgeCheck>
net::Task<net::Response> start_replay(const net::Request& request, const Access& access,
                                      const Directory& directory, const replay::Replays& replays) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  access.rates().count_submission(caller);
  const bool is_dry_run = query_flag(request, "dryrun");
  replay::Request asked = co_await net::blocking(
      [&] { return replay::parse_request(caller, request.json(), kIsJudgeCheck); });
  std::vector<Submission> models;
  for (const std::string& id : asked.submissions) {
    Submission model = co_await directory.named(id, caller);
    models.push_back(std::move(model));
  }
  const Submission judge = co_await directory.named(asked.judge, caller);
  const Replay replay = co_await replays.start(caller, std::move(asked), models, judge, is_dry_run);
  Json reply;
  reply["replay_id"] = is_dry_run ? Json() : Json(replay.id);
  reply["estimate"] = replay.definition.estimate;
  reply["summary"] = replay::describe_estimate(replay.definition.estimate);
  co_return net::json_response(reply);
}

std::vector<ReplayInput> inputs_in_file(const std::string& account, Fields& fields,
                                        const Uploads& uploads) {
  constexpr std::size_t kMostNameBytes = 200;
  const std::string upload =
      uploads.begin(std::string(utf8_prefix(fields.text("file_name", ""), kMostNameBytes)));
  const boost::scope::scope_exit on_exit([&] { uploads.discard(upload); });
  uploads.append(upload, 0, from_base64(fields.text("data", "")));
  const fs::path file = uploads.file(upload);
  std::vector<ReplayInput> inputs;
  if (fields.flag("labelled", false)) {
    for (const training::Preference& one : formats::read_preferences(file)) {
      inputs.push_back(replay::input_of(account, one.conversation, one.conversation_id,
                                        LabelledPair{one.chosen, one.rejected}));
    }
  } else {
    for (const formats::LoggedConversation& one : formats::read_conversations(file)) {
      inputs.push_back(replay::input_of(account, one.conversation, one.conversation_id));
    }
  }
  if (inputs.size() > kMostReplayInputs) {
    throw invalid(concat("The file has ", inputs.size(), " entries, and a replay takes ",
                         kMostReplayInputs, " at most."));
  }
  for (const ReplayInput& input : inputs) check_conversation_size(input.conversation);
  return inputs;
}

net::Task<net::Response> upload_inputs(const net::Request& request, const Access& access,
                                       const Uploads& uploads, const replay::Replays& replays) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  const std::vector<ReplayInput> inputs = co_await net::blocking([&] {
    const Json body = request.json();
    Fields fields(body, "The request body", Fields::Names::kBare);
    const std::string account = caller.account();
    return fields.has("data") ? inputs_in_file(account, fields, uploads)
                              : replay::parse_inputs(account, fields.take("inputs"), "inputs");
  });
  Json reply;
  reply["input_ids"] = co_await replay::save_inputs(replays.database, caller, inputs);
  co_return net::json_response(reply);
}

net::Task<net::Response> list_replays(const net::Request& request, const Access& access,
                                      store::Database& database) {
  constexpr std::int64_t kReplaysPerPage = 100;
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  const std::int64_t after = query_count(request, "after");
  co_return co_await database.scan([&](store::Sql& sql) {
    Json page = {{"replays", Json::array()}, {"next_after", nullptr}};
    for (const Replay& replay : store::list_replays(sql, caller, after, kReplaysPerPage)) {
      page["replays"].push_back(replay_json(sql, replay, caller));
    }
    if (page["replays"].size() == kReplaysPerPage) page["next_after"] = after + kReplaysPerPage;
    return net::json_response(page);
  });
}

net::Task<net::Response> reply_with_replay(std::string id, Principal caller,
                                           store::Database& database) {
  co_return co_await database.read([&](store::Sql& sql) {
    return net::json_response(replay_json(sql, replay::readable_replay(sql, id, caller), caller));
  });
}

net::Task<net::Response> show_replay(const net::Request& request, const Access& access,
                                     store::Database& database) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  co_return co_await reply_with_replay(request.params.at("id"), caller, database);
}

net::Task<net::Response> list_rounds(const net::Request& request, const Access& access,
                                     store::Database& database) {
  constexpr std::size_t kRoundsPerPage = 20;
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  const auto after = static_cast<std::size_t>(query_count(request, "after"));
  co_return co_await database.scan([&](store::Sql& sql) {
    const Replay replay = replay::readable_replay(sql, request.params.at("id"), caller);
    const std::vector<std::string> ids = store::input_ids_of(sql, replay.id);
    const auto rest = std::span(ids).subspan(std::min(after, ids.size()));
    Json page;
    page["conversations"] =
        rounds_json(sql, replay, rest.first(std::min(rest.size(), kRoundsPerPage)));
    page["next_after"] = rest.size() > kRoundsPerPage ? Json(after + kRoundsPerPage) : Json();
    return net::json_response(page);
  });
}

net::Task<net::Response> stop_replay(const net::Request& request, const Access& access,
                                     const replay::Replays& replays) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  co_await replays.stop(caller, request.params.at("id"));
  co_return co_await reply_with_replay(request.params.at("id"), caller, replays.database);
}

net::Task<net::Response> delete_replay(const net::Request& request, const Access& access,
                                       const replay::Replays& replays, arena::Eraser& eraser) {
  const Principal caller = co_await access.require(request, Role::kDeveloper);
  co_await replays.remove(caller, request.params.at("id"));
  co_await eraser.purge();
  co_return net::json_response({{"replay_id", request.params.at("id")}, {"deleted", true}});
}

}  // namespace

void add_replay_routes(net::Router& router, const Access& access, const Directory& directory,
                       const Uploads& uploads, const replay::Replays& replays,
                       arena::Eraser& eraser) {
  router.add("POST", "/replays", bound(start_replay<false>, access, directory, replays));
  router.add("POST", "/judge_checks", bound(start_replay<true>, access, directory, replays));
  router.add("POST", "/replay_inputs", bound(upload_inputs, access, uploads, replays));
  router.add("GET", "/replays", bound(list_replays, access, replays.database));
  router.add("GET", "/replays/{id}", bound(show_replay, access, replays.database));
  router.add("GET", "/replays/{id}/conversations", bound(list_rounds, access, replays.database));
  router.add("POST", "/replays/{id}/stop", bound(stop_replay, access, replays));
  router.add("DELETE", "/replays/{id}", bound(delete_replay, access, replays, eraser));
}

}  // namespace corral::api
