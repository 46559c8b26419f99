#include "runtime/job.h"

#include <boost/asio/this_coro.hpp>

#include "base/error.h"
#include "base/text.h"
#include "runtime/child.h"

namespace corral::runtime {

net::Task<Json> run_job(Json request, JobListener listener) {
  const net::ProcessSpec spec = own_subcommand({"job"});
  net::Process process(co_await boost::asio::this_coro::executor, spec);
  co_await process.send_input(dump_json(request));

  Json outcome;
  std::string stray;  // such as the last words of a crash
  while (const auto line = co_await process.read_line()) {
    const Json event = Json::parse(*line, nullptr, false);
    if (!event.is_object()) {
      stray = ": " + std::string(utf8_prefix(*line, 300));
    } else if (event.contains("log")) {
      co_await listener.on_log(event["log"].get<std::string>());
    } else if (event.contains("progress")) {
      listener.on_progress(event["progress"], event.at("detail"));
    } else {
      outcome = event;
    }
  }
  const std::string end = co_await process.wait();
  if (outcome.contains("result")) co_return outcome["result"];
  if (outcome.contains("error")) {
    throw Error(outcome.value("may_pass", false) ? ErrorKind::kUnavailable : ErrorKind::kInvalid,
                outcome["error"].get<std::string>());
  }
  throw unavailable(concat("The ", required_string(request, "kind"), " job ", end, stray, "."));
}

}  // namespace corral::runtime
