#include "app/cli/demo.h"

#include <iostream>

#include "app/cli/wait.h"

namespace corral::cli {
namespace {

struct Entrant {
  const char* name;
  const char* repo;
};

constexpr Entrant kEntrants[] = {{"smol-135m", "HuggingFaceTB/SmolLM2-135M-Instruct"},
                                 {"smol-360m", "HuggingFaceTB/SmolLM2-360M-Instruct"}};

// Models this small ramble at the default temperature, and repeat themselves at a low one.
constexpr double kTemperature = 0.7;
constexpr double kRepetitionPenalty = 1.1;

std::string submit_or_revive(const ApiClient& api, const Entrant& entrant) {
  const Json board = api.get("/latest_leaderboard");
  for (const Json& row : board.at("leaderboard_rows")) {
    if (row["model_name"] != entrant.name || row["developer_uid"] != "admin") continue;
    const std::string id = row["submission_id"];
    api.call("POST", model_path(id) + "/redeploy");
    return row["status"] == "deployed" || row["status"] == "protected" ? "" : id;
  }
  const Json body = {{"model_repo", entrant.repo},
                     {"model_name", entrant.name},
                     {"generation_params",
                      {{"temperature", kTemperature}, {"repetition_penalty", kRepetitionPenalty}}}};
  return api.call("POST", "/models/submit", body).at("submission_id");
}

}  // namespace

void deploy_demo(const ApiClient& api) {
  for (const Entrant& entrant : kEntrants) {
    std::cout << "\n" << entrant.name << ": " << entrant.repo << '\n' << std::flush;
    const std::string awaited = submit_or_revive(api, entrant);
    if (!awaited.empty()) wait_until_deployed(api, awaited, 0);
    std::cout << (awaited.empty() ? "  Deployed in an earlier run.\n"
                                  : "  Deployed as " + awaited + ".\n");
  }
  std::cout << "\nBoth models are deployed. Chat and vote at\n\n  " << api.url() << R"(/ui/battle

Then try these in another terminal, with CORRAL_KEY set to your admin key:

  corral compare smol-135m smol-360m
  corral submit HuggingFaceTB/SmolLM2-1.7B-Instruct --wait

Ctrl-C stops the server; your votes are kept.
)" << std::flush;
}

}  // namespace corral::cli
