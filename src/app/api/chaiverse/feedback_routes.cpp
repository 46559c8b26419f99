#include <algorithm>

#include "app/api/routes.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/feedback.h"

namespace corral::api {
namespace {

// Chai's client takes a sender with "_bot" in its id for the character.
std::string character_uid(const Feedback& feedback) {
  const auto first = std::ranges::find(feedback.messages, true, &FeedbackMessage::is_from_bot);
  return "_bot_" + sha256(first == feedback.messages.end() ? "" : first->sender).substr(0, 12);
}

// It splits this at "_" to find the character and the user.
std::string feedback_key(const Feedback& feedback) {
  return concat(character_uid(feedback), "_", feedback.voter, "_", feedback.id);
}

Json feedback_json(const Feedback& feedback, const Submission& submission) {
  const std::string character = character_uid(feedback);
  Json entry;
  entry["conversation_id"] = feedback_key(feedback);
  entry["model_name"] = submission.display_name();
  entry["user_id"] = feedback.voter;
  entry["thumbs_up"] = feedback.is_thumbs_up;
  entry["text"] = feedback.comment;
  entry["public"] = feedback.is_public;
  entry["timestamp"] = iso_time(feedback.created_ms);
  entry["messages"] = Json::array();
  for (const FeedbackMessage& message : feedback.messages) {
    Json& added = entry["messages"].emplace_back();
    added["content"] = message.text;
    added["sender"]["name"] = message.sender;
    added["sender"]["uid"] = message.is_from_bot ? character : feedback.voter;
    added["sent_date"] = iso_time(message.sent_ms);
    added["deleted"] = false;
  }
  return entry;
}

// Others get the counts and no refusal, since Chai's client asks for every row of the leaderboard.
net::Task<net::Response> list_feedback(const net::Request& request, const Access& access,
                                       const Directory& directory, store::Database& database) {
  constexpr std::int64_t kPageSize = 500;
  constexpr std::int64_t kPageBytes = 4'000'000;
  const Viewer viewer = co_await access.viewer_of(request);
  const Submission submission = co_await directory.visible(request.params.at("id"), viewer);
  const std::int64_t before = query_count(request, "before");
  Json reply;
  reply["thumbs_up"] = submission.thumbs_up;
  reply["thumbs_down"] = submission.thumbs_down;
  reply["feedback"] = Json::object();
  reply["next_before"] = nullptr;
  if (!viewer || !submission.is_managed_by(*viewer)) co_return net::json_response(reply);
  co_return co_await database.scan([&](store::Sql& sql) {
    const store::FeedbackPage page = store::read_feedback(
        sql, {submission.id, !viewer->is_admin(), before, kPageSize, kPageBytes});
    for (const Feedback& one : page.entries) {
      reply["feedback"][feedback_key(one)] = feedback_json(one, submission);
    }
    if (page.has_more) reply["next_before"] = page.entries.back().sequence;
    return net::json_response(reply);
  });
}

// A thumb counts in an experiment if it is on the user's own arm, which is what `champion` then
// means.
net::Task<net::Response> send_feedback(const net::Request& request, const Access& access,
                                       const Directory& directory, arena::Battles& battles,
                                       experiments::Traffic& traffic) {
  const Principal caller = co_await access.require(request, Role::kApp);
  const std::string& id = request.params.at("id");
  Submission submission = co_await directory.visible(id, caller);
  refuse_if_imported(submission);
  const Json body = request.json();
  Feedback feedback = parse_feedback(body, now_ms());
  const std::string voter = auth::voter_name(caller, body, "user_id");
  access.rates().count_turn(request, caller, voter);
  const std::optional<Submission> arm =
      co_await traffic.last_arm_of(directory.vault.pseudonym(voter));
  const bool is_of_arm = arm && (id == kChampion || id == arm->id);
  if (is_of_arm) submission = *arm;
  feedback.submission_id = submission.id;
  const std::string conversation = optional_string(body, "conversation_id").value_or("");
  feedback = co_await battles.give_feedback(feedback, voter, conversation);
  if (is_of_arm) {
    const std::vector<experiments::Signal> thumb{
        {feedback.voter, feedback.is_thumbs_up ? "thumbs_up" : "thumbs_down", 1,
         feedback.created_ms, feedback.id, true}};
    co_await traffic.add_signals(thumb);
  }
  co_return net::json_response(
      {{"submission_id", submission.id}, {"conversation_id", feedback_key(feedback)}});
}

}  // namespace

void add_feedback_routes(net::Router& router, const Access& access, const Directory& directory,
                         store::Database& database, arena::Battles& battles,
                         experiments::Traffic& traffic) {
  router.add("GET", "/feedback/{id}", bound(list_feedback, access, directory, database));
  router.add("POST", "/feedback/{id}", bound(send_feedback, access, directory, battles, traffic));
}

}  // namespace corral::api
