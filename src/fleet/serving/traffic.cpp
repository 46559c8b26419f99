#include "fleet/serving/traffic.h"

#include <algorithm>

#include "fleet/platforms/platform.h"

namespace corral::serving {

Traffic& Machines::of(const Submission& submission) {
  const Weights* weights = submission.weights();
  return of(weights ? platforms::worker_id(weights->whole_model()) : submission.platform());
}

net::Guard Traffic::enter() {
  ++visits_;
  changed_.notify();
  return net::Guard([this] {
    --visits_;
    since_last_ = {};
    changed_.notify();
  });
}

net::Task<> Traffic::until_quiet() {
  constexpr double kMomentS = 0.25;  // longer than the gap between a stress check's requests
  while (true) {
    while (visits_ > 0) co_await changed_.wait();
    const double left_s = kMomentS - since_last_.seconds();
    if (left_s <= 0) co_return;
    co_await net::sleep(left_s);
  }
}

net::Task<bool> Traffic::unless_disturbed(net::Task<> task) {
  if (visits_ > 0) co_return false;
  bool has_finished = false;
  const auto work = [&]() -> net::Task<> {
    co_await std::move(task);
    has_finished = true;
  };
  co_await net::race(work(), until_visited());
  co_return has_finished;
}

net::Task<> Traffic::until_visited() {
  if (visits_ == 0) co_await changed_.wait();
}

net::Task<> BackgroundWork::run(std::function<net::Task<>()> piece) {
  constexpr double kPatienceS = 30;
  do {
    const double patience_s = std::max(kPatienceS - since_undisturbed_.seconds(), 0.01);
    if (!co_await net::finishes_within(patience_s, traffic_.until_quiet())) continue;
    if (co_await traffic_.unless_disturbed(piece())) {
      restart();
      co_return;
    }
  } while (since_undisturbed_.seconds() < kPatienceS);
  const net::Guard alone = co_await traffic_.locks_.lock("working beside visits");
  co_await piece();
}

}  // namespace corral::serving
