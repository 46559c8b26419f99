#include "app/cli/server.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <boost/asio/this_coro.hpp>

#include "app/api/event_routes.h"
#include "app/api/filters.h"
#include "app/api/import_routes.h"
#include "app/api/metrics.h"
#include "app/api/replay_routes.h"
#include "app/api/routes.h"
#include "app/auth/screen.h"
#include "app/cli/backing.h"
#include "app/cli/safety_files.h"
#include "app/web/pages.h"
#include "arena/events/feed.h"
#include "arena/events/sender.h"
#include "arena/experiments/watcher.h"
#include "arena/leaderboard/verdicts.h"
#include "arena/replay/runner.h"
#include "arena/safety/scorer.h"
#include "base/log.h"
#include "base/net/server.h"
#include "base/net/url.h"
#include "base/system.h"
#include "base/text.h"
#include "fleet/pipeline/grace_periods.h"
#include "fleet/pipeline/profiler.h"
#include "fleet/pipeline/reply_counter.h"
#include "fleet/runtime/local/gpus.h"

namespace corral::cli {
namespace {

constexpr double kHearOfDeploymentS = 3;

// A battle takes three descriptors, and the usual soft limit is 1,024, so this raises it.
int connections_that_fit(int wanted) {
  constexpr rlim_t kForTheRest = 256;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return wanted;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t spare = std::max(limit.rlim_cur, 2 * kForTheRest) - kForTheRest;
  return static_cast<int>(std::min<rlim_t>(wanted, spare / 3));
}

class Application {
 public:
  Application(const net::Executor& executor, const Settings& settings, const platforms::Host& host)
      : executor_(executor), settings_(settings), host_(host) {
    api::add_service_routes(router_, rates_);
    api::add_key_routes(router_, access_, keys_);
    api::add_submission_routes(router_, access_, intake_, commands_, directory_, details_,
                               insights_);
    api::add_chat_routes(router_, access_, settings, directory_, replier_, judge_);
    api::add_battle_routes(router_, access_, settings, directory_, battles_);
    api::add_rating_routes(router_, access_, records_, insights_, retirer_);
    api::add_promotion_routes(router_, access_, records_, commands_);
    api::add_vote_routes(router_, access_, settings, vault_, database_, insights_, retirer_,
                         eraser_, traffic_);
    api::add_import_routes(router_, access_, vault_, database_, uploads_, importer_);
    api::add_competition_routes(router_, access_, records_, database_, insights_);
    api::add_feedback_routes(router_, access_, directory_, database_, battles_, traffic_);
    api::add_openai_routes(router_, access_, settings, directory_, replier_, battles_, traffic_);
    api::add_replay_routes(router_, access_, directory_, uploads_, replays_, eraser_);
    api::add_experiment_routes(router_, access_, settings, directory_, traffic_);
    api::add_event_routes(router_, access_, directory_);
    api::add_training_routes(router_, access_, database_);
    web::add_pages(router_, access_, settings, directory_, details_, insights_, database_, keys_,
                   catalog_, replier_);
    metrics_.emplace(router_, access_, records_, battles_, workers_);
  }

  net::Task<> run(const std::vector<std::string>& admin_keys,
                  const std::function<void(const Started&)>& on_started) {
    co_await check_secret(database_, vault_);
    co_await check_access(catalog_, *runtime_);
    Started started{url()};
    for (const std::string& key : admin_keys) keys_.accept_as_admin(key);
    if (const auto key = env("CORRAL_ADMIN_KEY")) {
      keys_.accept_as_admin(*key);
    } else {
      started.new_admin_key = co_await keys_.issue_first_admin_key();
    }
    co_await leaderboard_.load_saved();
    background_.spawn(lease_.run());
    background_.spawn(reconciler_.run());
    background_.spawn(grace_periods_.run());
    background_.spawn(reply_counter_.run());
    background_.spawn(leaderboard_.run());
    background_.spawn(retirer_.run());
    background_.spawn(verdict_watch_.run());
    background_.spawn(event_logger_.run());
    background_.spawn(webhook_sender_.run());
    background_.spawn(eraser_.run());
    background_.spawn(replay_runner_.run());
    background_.spawn(traffic_.run());
    background_.spawn(experiment_watcher_.run());
    background_.spawn(uploads_.run());

    std::vector<net::Task<>> tasks;
    tasks.push_back(net::race(until_signalled(), serve()));
    tasks.push_back(net::run_blocking([&] { on_started(started); }));
    try {
      // The workers outlive the requests that drain.
      co_await net::with_cleanup(net::all(std::move(tasks)), stop_background());
    } catch (const Error&) {
      if (!signalled_) throw;  // else `on_started` only lost its server
    }
  }

 private:
  [[nodiscard]] std::string url() const {
    std::string host = settings_.server.host;
    if (host == "0.0.0.0" || host == "::") host = "127.0.0.1";
    return concat("http://", net::url_host(host), ":", http_.port());
  }

  net::Task<> stop_background() {
    co_await reply_counter_.catch_up();
    co_await traffic_.catch_up();
    co_await background_.stop();
  }

  net::Task<> until_signalled() {
    co_await net::shutdown_signal();
    signalled_ = true;
  }

  net::Task<> serve() {
    return http_.serve([this](net::Request& request) { return handle(request); },
                       settings_.server.drain_s,
                       std::bind_front(&api::Metrics::observe, &*metrics_));
  }

  net::Task<net::Response> handle(net::Request& request) {
    auth::screen_request(settings_, request);
    api::refuse_undocumented_parameters(router_, request);
    net::Response response = co_await router_.handle(request);
    auth::add_safety_headers(response);
    co_return response;
  }

  // Each part is made from those above it.
  net::Executor executor_;
  const Settings& settings_;
  const platforms::Host& host_;
  const fs::path data_ = fs::absolute(settings_.server.data);
  const std::function<void()> wake_ = [this] { reconciler_.wake(); };
  safety::SafetyPlan safety_ = load_safety_plan(settings_);
  auth::Rates rates_{settings_};
  File lock_ = lock_data_folder(data_);
  net::Server http_{executor_,
                    {.host = settings_.server.host,
                     .port = settings_.server.port,
                     .client_timeout_s = settings_.server.client_timeout_s,
                     .max_connections = connections_that_fit(settings_.server.max_connections)}};
  store::Database database_ = open_database(settings_);
  store::Lease lease_{database_, settings_.database.lease_s};
  Vault vault_{data_ / "secret.key"};
  net::Client client_{executor_};

  artifacts::Catalog catalog_{artifacts::FolderStore(data_), client_,
                              artifacts::s3_options(settings_, database_.arena_id())};
  std::unique_ptr<runtime::Runtime> runtime_ =
      make_runtime(executor_, settings_, host_, client_, catalog_, vault_, lease_);
  runtime::Workers workers_{
      executor_,
      *runtime_,
      database_.is_shared() ? kHearOfDeploymentS : 0,
      {std::bind_front(pipeline::log_worker_death, std::cref(lease_)), wake_}};
  serving::WorkerClient worker_client_{client_, workers_, catalog_};
  serving::Machines machines_{executor_, host_.is_cluster};
  serving::Replier replier_{settings_, host_, client_, worker_client_, machines_, vault_};
  pipeline::ReplyCounter reply_counter_{executor_, replier_, database_};
  pipeline::Resolver resolver_{settings_, host_, database_, client_, catalog_, *runtime_};
  pipeline::Deployer deployer_{
      settings_, host_, catalog_, *runtime_, workers_, machines_, net::Locks(executor_)};
  pipeline::StageTools tools_{settings_, host_, vault_, deployer_, worker_client_, replier_};
  pipeline::Profiler profiler_{tools_};
  safety::Judge judge_{safety_, lease_, resolver_, client_, tools_};
  safety::Scorer scorer_{safety_, judge_, tools_};
  pipeline::Reconciler reconciler_{
      executor_, lease_, *runtime_, tools_, pipeline::deployment_stages(), {&scorer_, &profiler_}};
  pipeline::Intake intake_{settings_, host_, database_, vault_, resolver_, wake_};
  pipeline::Commands commands_{settings_, database_, reconciler_, tools_};
  pipeline::GracePeriods grace_periods_{executor_, lease_, tools_, wake_};

  arena::Leaderboard leaderboard_{executor_, settings_, database_};
  arena::Champion champion_{executor_, settings_, database_, leaderboard_};
  arena::Insights insights_{executor_, database_, leaderboard_, champion_};
  arena::Battles battles_{executor_, settings_,    database_, vault_,
                          replier_,  leaderboard_, champion_};
  arena::Retirer retirer_{executor_, settings_, host_, lease_, leaderboard_, champion_, wake_};
  arena::VerdictWatch verdict_watch_{executor_, settings_, lease_, leaderboard_};
  events::Logger event_logger_{executor_, lease_};
  events::Sender webhook_sender_{executor_, lease_, vault_, client_};
  arena::Eraser eraser_{executor_, settings_, database_, lease_, data_ / "corral.db"};
  experiments::Traffic traffic_{executor_, settings_, vault_, database_};
  experiments::Watcher experiment_watcher_{executor_, lease_};
  replay::Runner replay_runner_{executor_, lease_, {database_, resolver_, tools_, wake_}};
  replay::Replays replays_{database_, [this] { replay_runner_.wake(); }};
  arena::Importer importer_{executor_, database_, leaderboard_};
  api::Uploads uploads_{executor_, data_ / "uploads"};

  auth::Keys keys_{database_};
  auth::Sessions sessions_{database_};
  auth::Access access_{settings_, vault_, keys_, sessions_, rates_};
  api::Directory directory_{vault_, database_, champion_, insights_};
  api::Records records_{settings_, host_, directory_, scorer_, profiler_, reply_counter_};
  api::Details details_{database_, reconciler_, leaderboard_, records_};
  net::Router router_;
  std::optional<api::Metrics> metrics_;
  net::TaskGroup background_{executor_};
  bool signalled_ = false;
};

}  // namespace

void run_server(Settings settings, const std::vector<std::string>& admin_keys,
                const std::function<void(const Started&)>& on_started) {
  if (settings.server.json_logs) log_as_json();
  umask(S_IRWXG | S_IRWXO);  // the data folder may be one that others can enter
  net::run([&](net::Executor executor) -> net::Task<> {
    std::vector<runtime::Gpu> gpus;
    if (settings.workers.runtime == "local") gpus = co_await runtime::find_gpus(executor);
    const platforms::Host host = platforms::describe_host(settings, gpus);
    Application application(executor, settings, host);
    co_await application.run(admin_keys, on_started);
  });
}

}  // namespace corral::cli
