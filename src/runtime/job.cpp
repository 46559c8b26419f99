#include "runtime/job.h"

#include <boost/asio/this_coro.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "runtime/child.h"

namespace corral::runtime {
namespace {

// Changes whenever the process reads or writes. A job that hashes or pulls a large file is silent.
std::string io_counters(const net::Process& process) {
  try {
    return read_file(concat("/proc/", process.id(), "/io"));
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

net::Task<> JobOutput::read(std::string line) {
  const Json event = parse_json_or_null(line);
  if (!event.is_object()) {
    stray_ = ": " + std::string(utf8_prefix(line, 300));
  } else if (event.contains("log")) {
    co_await listener_.on_log(event["log"].get<std::string>());
  } else if (event.contains("progress")) {
    listener_.on_progress(event["progress"], event.at("detail"));
  } else {
    outcome_ = event;
  }
}

Json JobOutput::result(const std::string& kind, const std::string& end) const {
  if (outcome_.contains("result")) return outcome_["result"];
  if (outcome_.contains("error")) {
    throw Error(outcome_.value("may_pass", false) ? ErrorKind::kUnavailable : ErrorKind::kInvalid,
                outcome_["error"].get<std::string>());
  }
  throw unavailable(concat("The ", kind, " job ", end, stray_, "."));
}

net::Task<Json> run_local_job(Json request, JobListener listener, double silence_s) {
  const std::string kind = required_string(request, "kind");
  const net::ProcessSpec spec = own_subcommand({"job"});
  net::Process process(co_await boost::asio::this_coro::executor, spec);
  co_await process.send_input(dump_json(request));
  JobOutput output(std::move(listener));
  while (true) {
    const std::string counters = io_counters(process);
    std::optional<std::string> line;
    if (!co_await net::finishes_within(silence_s, net::into(process.read_line(), line))) {
      if (io_counters(process) != counters) continue;
      throw unavailable(concat("The ", kind, " job hung: it did nothing for ", silence_s, " s."));
    }
    if (!line) break;
    co_await output.read(*line);
  }
  const std::string end = co_await process.wait();
  co_return output.result(kind, end);
}

}  // namespace corral::runtime
