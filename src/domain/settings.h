// What the operator can set. docs/operator.md describes each one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "domain/generation.h"

namespace corral {

struct Settings {
  struct {
    std::string host = "127.0.0.1";
    int port = 8700;
    std::string data = "corral-data";
    std::vector<std::string> allowed_hosts;
  } server;
  struct {
    bool public_pages = true;
    bool public_logs = false;
    std::vector<std::string> allowed_folders;
    std::vector<std::string> allowed_endpoints;
  } access;
  GenerationLimits limits;
  struct {
    int attempts = 4;
    double retry_delay_s = 2;
    double stall_timeout_s = 60;
  } pipeline;
  struct {
    int threads = 0;    // 0: one for each core
    int memory_mb = 0;  // for all workers together; 0: four fifths of the machine's
    int cache_mb = 0;   // 0: the engine's choice
    double start_timeout_s = 600;
  } workers;
  struct {
    int requests = 5;
    double timeout_s = 20;
  } stress;
  struct {
    double reply_timeout_s = 120;
    int required_output_tokens = 0;  // 0: any
    int busy_replies = 8;
    int voter_cap = 5;   // 0: none
    std::string anchor;  // "ID=RATING"
  } arena;
  struct {
    bool automatic = true;
    double alpha = 0.05;
    int battle_budget = 5000;  // 0: none
    int keep_best = 3;
    int least_battles = 100;
    int grace_s = 86400;
  } retirement;
};

// Applies a settings file's tables. Throws an Error that names every key at fault.
void apply_settings(Settings& settings, const Json& tables);

// Applies "section.key=value". A list's items are separated by commas.
void apply_assignment(Settings& settings, std::string_view assignment);

// Every key, as "section.key".
std::vector<std::string> setting_keys();

}  // namespace corral
