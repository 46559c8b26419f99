// bench/server_load.py runs this. With no argument it is the stand-in endpoint; otherwise the
// argument is a Plan as JSON, and it prints the visitors' report.
#include <iostream>

#include "endpoint.h"
#include "visitors.h"

namespace corral::load {
namespace {

Plan plan_from(const Json& given) {
  return {.port = given.at("port"),
          .key = given.at("key"),
          .path = given.value("path", ""),
          .conversation = given.value("conversation", Json()),
          .chat = given.value("chat", Json()),
          .turns_per_user = given.value("turns_per_user", 1),
          .visitors = given.at("visitors"),
          .ramp_s = given.value("ramp_s", 0.0),
          .seconds = given.at("seconds"),
          .pause_s = given.value("pause_s", 0.0)};
}

void run_plan(const Plan& plan) {
  Json report;
  net::run([&](net::Executor executor) { return net::into(visit(executor, plan), report); });
  std::cout << dump_json(report) << '\n';
}

}  // namespace
}  // namespace corral::load

int main(int argc, char** argv) {
  using namespace corral;
  try {
    if (argc < 2) net::run(load::serve_endpoint);
    load::run_plan(load::plan_from(parse_json(argv[1], "The plan")));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
