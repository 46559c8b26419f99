#include "visitors.h"

#include <algorithm>
#include <boost/asio/use_awaitable.hpp>

#include "base/clock.h"
#include "base/error.h"
#include "wire.h"

namespace corral::load {
namespace {

class Crowd {
 public:
  explicit Crowd(Plan plan)
      : plan_(std::move(plan)),
        headers_(" HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer " + plan_.key + "\r\n"),
        fields_(dump_json(plan_.chat.is_null() ? plan_.conversation : plan_.chat).substr(1)) {}

  net::Task<> run(net::Executor executor, int number) {
    co_await net::sleep(plan_.ramp_s * number / plan_.visitors);
    Tcp::socket socket(executor);
    const Tcp::endpoint server(boost::asio::ip::address_v4::loopback(), plan_.port);
    co_await socket.async_connect(server, boost::asio::use_awaitable);
    while (running_.seconds() < plan_.seconds) {
      const Stopwatch watch;
      if (co_await take_turn(socket)) {
        times_s_.push_back(watch.seconds());
      } else {
        ++refused_;
      }
      if (plan_.pause_s > 0) co_await net::sleep(plan_.pause_s);
    }
  }

  Json report() {
    if (times_s_.empty()) throw unavailable("The server refused every turn.");
    std::ranges::sort(times_s_);
    return {{"turns", times_s_.size()},
            {"refused", refused_},
            {"seconds", running_.seconds()},
            {"median_s", times_s_[times_s_.size() / 2]},
            {"p99_s", times_s_[times_s_.size() * 99 / 100]},
            {"worst_s", times_s_.back()}};
  }

 private:
  net::Task<bool> take_turn(Tcp::socket& socket) {
    constexpr std::string_view kId = R"("battle_id":")";
    std::string reply;
    if (!plan_.chat.is_null()) {
      const std::string user = run_id_ + std::to_string(turns_++ / plan_.turns_per_user);
      const std::string chat = R"({"user":")" + user + "\"," + fields_;
      co_return co_await ask(socket, with_body("POST /v1/chat/completions" + headers_, chat),
                             reply);
    }
    if (plan_.conversation.is_null()) {
      co_return co_await ask(socket, "GET " + plan_.path + headers_ + "\r\n", reply);
    }
    const std::int64_t number = ++turns_;
    const std::string battle = R"({"user_id":")" + std::to_string(number) + "\"," + fields_;
    if (!co_await ask(socket, with_body("POST /battles" + headers_, battle), reply))
      co_return false;
    const std::size_t id = reply.find(kId) + kId.size();
    const std::string path = "/battles/" + reply.substr(id, reply.find('"', id) - id) + "/vote";
    const std::string vote = number % 2 == 0 ? R"({"winner":"a"})" : R"({"winner":"b"})";
    co_return co_await ask(socket, with_body("POST " + path + headers_, vote), reply);
  }

  static net::Task<bool> ask(Tcp::socket& socket, std::string request, std::string& reply) {
    co_await send(socket, request);
    co_await receive(socket, reply);
    co_return reply.starts_with("HTTP/1.1 200");
  }

  Plan plan_;
  std::string headers_;
  std::string fields_;  // the conversation or the chat, less its opening brace
  std::string run_id_ = std::to_string(now_ms());  // so that each run has new users
  Stopwatch running_;
  std::int64_t turns_ = 0;
  std::int64_t refused_ = 0;
  std::vector<double> times_s_;
};

}  // namespace

net::Task<Json> visit(net::Executor executor, Plan plan) {
  std::vector<net::Task<>> visitors(plan.visitors);
  Crowd crowd(std::move(plan));
  for (int i = 0; i < std::ssize(visitors); ++i) visitors[i] = crowd.run(executor, i);
  co_await net::all(std::move(visitors));
  co_return crowd.report();
}

}  // namespace corral::load
