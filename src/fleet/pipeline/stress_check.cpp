#include "fleet/pipeline/stress_check.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "fleet/serving/replier.h"

namespace corral::pipeline {
namespace {

constexpr int kRounds = 3;

// Model-written. They differ from the first word on, so that none is served from another's cache.
chat::Conversation stress_conversation(int index) {
  struct Scene {
    const char* bot;
    const char* memory;
    const char* greeting;
    const char* question;
  };
  static constexpr std::array<Scene, 5> kScenes{{
      {"Odile", "Odile keeps a lighthouse. She is dry, patient and fond of weather.",
       "Mind the last step, it is always wet.", "Do you ever get lonely out here?"},
      {"Bram", "Bram is a baker who gets up at three and talks to his dough.",
       "You are early. The rye needs ten more minutes.", "What makes a good loaf?"},
      {"Unit 7", "Unit 7 is a ship's robot, curious about people and bad at jokes.",
       "Good morning. Nothing is on fire.", "How far are we from the next planet?"},
      {"Señora Ruiz", "Señora Ruiz teaches history and answers with stories.",
       "Sit down. Today we visit a city that no longer exists.", "Why did people leave it? 🤔"},
      {"Fen", "Fen is a small dragon who hoards buttons instead of gold.",
       "Careful! That one came off an admiral's coat.", "May I see your favourite?"},
  }};
  const Scene& scene = kScenes.at(index % kScenes.size());
  return {.memory = scene.memory,
          .bot_name = scene.bot,
          .user_name = "Visitor",
          .chat_history = {{scene.bot, scene.greeting}, {"Visitor", scene.question}}};
}

// To the clock's last digit, so that the summary can be checked against the requests' own lines.
std::string exact(double seconds) { return fixed(seconds, 9); }

// Returns the round's last failure, if it had one.
net::Task<std::optional<Error>> stress_round(const StressTarget& target, int requests) {
  std::vector<double> seconds;
  std::optional<Error> last_failure;
  int failures = 0;
  int empty_replies = 0;
  // Sampling can leave a sound model's short replies empty several times in a row.
  constexpr int kLeastEmptyReplies = 12;
  for (int i = 0; i < requests; ++i) {
    target.on_progress(static_cast<double>(i) / requests,
                       concat("request ", i + 1, " of ", requests));
    const chat::Conversation conversation = stress_conversation(i);
    const Stopwatch watch;
    std::optional<Error> failure;
    try {
      co_await target.ask(conversation);
    } catch (const serving::EmptyReply& error) {
      failure = error;
      ++failures;
      if (++empty_replies == requests && requests < kLeastEmptyReplies) ++requests;
      if (empty_replies == requests) {
        last_failure = invalid(concat("Every reply in the stress check was empty. ", error.what()));
      }
    } catch (const Error& error) {
      last_failure = failure = error;
      ++failures;
    }
    seconds.push_back(watch.seconds());
    std::vector<std::string> lines{
        failure ? concat("Request failed after ", exact(seconds.back()), "s: ", failure->what())
                : concat("Received healthy response in ", exact(seconds.back()), "s")};
    co_await target.log(std::move(lines), failure ? "WARNING" : "INFO");
    if (failure && failure->kind() != ErrorKind::kUnavailable) break;
  }
  co_await target.log(stress_summary(seconds, failures), "INFO");
  co_return last_failure;
}

}  // namespace

double percentile(std::vector<double> values, double percent) {
  std::ranges::sort(values);
  const double position = percent / 100 * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double above = values.at(std::min(below + 1, values.size() - 1));
  return values[below] + (above - values[below]) * (position - static_cast<double>(below));
}

std::vector<std::string> stress_summary(const std::vector<double>& seconds, int failures) {
  std::vector<std::string> lines{concat(seconds.size(), " requests"),
                                 concat(failures, " failed requests")};
  for (const int percent : {5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99}) {
    lines.push_back(concat(percent, "th percentile: ", exact(percentile(seconds, percent))));
  }
  const double total = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  lines.push_back("mean time: " + exact(total / static_cast<double>(seconds.size())));
  return lines;
}

net::Task<> stress_check(StressTarget target, int requests, double retry_delay_s) {
  for (int round = 1;; ++round) {
    const std::optional<Error> failure = co_await stress_round(target, requests);
    if (!failure) co_return;
    if (failure->kind() != ErrorKind::kUnavailable) throw invalid(failure->what());
    if (round == kRounds) {
      throw invalid(concat("The stress check failed ", kRounds, " times: ", failure->what()));
    }
    constexpr int kLongestPauseS = 120;
    co_await net::sleep(
        std::max<double>(retry_delay_s, std::min(failure->retry_after_s(), kLongestPauseS)));
  }
}

}  // namespace corral::pipeline
