// What the operator can set. corral.toml describes each one.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "domain/generation.h"

namespace corral {

// For a platform that is another program.
struct PlatformSettings {
  std::string key;  // the platform's name in the settings' keys
  std::string program;
  std::vector<std::string> arguments;
  std::string image;
  std::vector<std::string> environment;  // "NAME=VALUE"
};

struct Settings {
  struct {
    std::string host = "127.0.0.1";
    int port = 8700;
    std::string data = "corral-data";
    std::vector<std::string> allowed_hosts;
    std::vector<std::string> trusted_proxies;
    bool json_logs = false;
    int max_connections = 10000;
    double client_timeout_s = 60;
    double drain_s = 20;
  } server;
  struct {
    bool public_pages = true;
    bool public_logs = false;
    bool public_metrics = false;
    bool anonymous_votes = true;
    std::vector<std::string> allowed_folders;
    std::vector<std::string> allowed_endpoints;
    int max_live_submissions = 200;  // for each developer; 0: any number
  } access;
  struct {  // 0: no limit
    int app_per_minute = 60'000;
    int developer_per_minute = 3000;
    int submissions_per_minute = 300;
    int voter_per_minute = 120;
    int address_per_minute = 3000;
    int address_battles_per_minute = 300;
    int wrong_keys_per_minute = 300;
  } rates;
  struct {
    double conversation_days = 0;  // 0: for ever
    bool behaviour_pairs = false;
  } retention;
  struct {
    std::string url;  // PostgreSQL's; empty for SQLite in the data folder
    int connections = 6;
    double reconnect_s = 15;
    double lease_s = 10;
    bool backup_before_upgrade = true;
  } database;
  struct {
    std::string url;  // "s3://bucket/prefix"; empty for the data folder
    std::string endpoint;
    std::string region;
    int part_mb = 32;
    int parallel = 4;
    bool use_metadata = false;
  } storage;
  struct {
    std::string name_space;  // empty: the pod's own, or the kubeconfig's
    std::string kubeconfig;
    std::string context;
    std::string image;
    std::vector<std::string> image_pull_secrets;
    std::vector<std::string> node_selector;  // "KEY=VALUE"
    int gpus = 0;
    std::string cpu;  // empty: one for each thread
    std::string job_memory = "2Gi";
    int replicas = 1;
    double schedule_timeout_s = 300;
    std::string pod_patch;  // JSON
  } kubernetes;
  std::map<std::string, PlatformSettings> platforms;  // by name; see platforms::default_settings
  struct : GenerationLimits {
    double max_model_gb = 200;
  } limits;
  struct {
    int attempts = 4;
    double retry_delay_s = 2;
    double stall_timeout_s = 60;
    double job_silence_timeout_s = 1800;
    int max_jobs = 4;
  } pipeline;
  struct {
    std::string runtime = "local";  // or "kubernetes", or "kserve"
    std::string device = "auto";    // of native workers: "cpu", "cuda", or "auto" to choose
    int threads = 0;                // 0: one for each core
    int memory_mb = 0;              // MiB for all workers; 0: by the machine's or the GPUs'
    int cache_mb = 0;               // 0: the engine's choice
    double start_timeout_s = 600;
    double hang_timeout_s = 60;
    int max_replies = 0;  // for each replica; 0: what suits the hardware
  } workers;
  struct {
    int requests = 5;
    double timeout_s = 20;
  } stress;
  struct {
    std::string default_model = "auto";  // "auto", "none", a repo, a folder or a submission's id
    int max_input_tokens = 512;
  } reward;
  struct {
    std::string judge = "auto";  // "auto", "none", a repo, a folder, or the endpoint's model
    std::string format = "auto";
    std::string endpoint_url;
    std::string conversations;  // a file; empty for the built-in set
    std::string prompt;         // a file; empty for the format's own
    int samples = 0;            // 0: what suits the hardware
    double standard_error = 0.005;
    int concurrency = 4;
    double least_score = 0;
  } safety;
  struct {
    bool automatic = true;
    double budget_s = 3.7;
    int rounds = 0;  // 0: what suits the hardware
    int max_in_flight = 256;
  } profile;
  struct {
    double hardware_per_hour = 0;  // 0: not known
  } cost;
  struct {
    double reply_timeout_s = 120;
    double battle_deadline_s = 30;
    double battle_share = 1;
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

// Every setting, in the tables that apply_settings takes.
Json settings_json(Settings settings);

}  // namespace corral
