#include <iostream>

#include "app/auth/client_address.h"
#include "app/cli/backing.h"
#include "app/cli/backup.h"
#include "app/cli/commands.h"
#include "app/cli/demo.h"
#include "app/cli/json_output.h"
#include "app/cli/safety_files.h"
#include "app/cli/server.h"
#include "app/cli/table.h"
#include "app/formats/toml_file.h"
#include "arena/rating/anchor.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/system.h"
#include "fleet/jobs/jobs.h"
#include "store/copy.h"

namespace corral::cli {
namespace {

// The file, then --set, then the flags.
Settings settings_but_address(const Arguments& arguments,
                              Settings settings = platforms::default_settings()) {
  if (arguments.has("--config"))
    apply_settings(settings, formats::read_toml_file(arguments.text("--config")));
  for (const std::string& assignment : arguments.all("--set"))
    apply_assignment(settings, assignment);
  settings.server.data = arguments.text("--data", settings.server.data);
  return settings;
}

Settings settings_from(const Arguments& arguments,
                       const Settings& defaults = platforms::default_settings()) {
  Settings settings = settings_but_address(arguments, defaults);
  auto& server = settings.server;
  server.host = arguments.text("--host", server.host);
  server.port = static_cast<int>(arguments.integer("--port", 0, 65535).value_or(server.port));
  return settings;
}

void announce(const Started& started) {
  if (started.new_admin_key) {
    std::cout << "Your admin key, shown only this once:\n\n  export CORRAL_KEY="
              << *started.new_admin_key << "\n\n";
  }
  std::cout << "Corral is listening on " << started.url << '\n' << std::flush;
}

void serve(const Arguments& arguments) { run_server(settings_from(arguments), {}, announce); }

void demo(const Arguments& arguments) {
  Settings defaults = platforms::default_settings();
  defaults.access.public_logs = true;
  const std::string key = random_hex(24);
  log_quietly();
  run_server(settings_from(arguments, defaults), {key}, [&](const Started& started) {
    announce(started);
    deploy_demo(ApiClient(started.url, key));
  });
}

void print_settings(const Arguments& arguments) {
  Settings settings = settings_from(arguments);
  // For their refusals.
  load_safety_plan(settings);
  if (!settings.arena.anchor.empty()) rating::parse_anchor(settings.arena.anchor, "arena.anchor");
  const auth::ClientAddresses addresses(settings.server.trusted_proxies);
  if (!settings.database.url.empty()) settings.database.url = "(hidden: it may hold a password)";
  platforms::check_settings(settings);
  for (auto& platform : settings.platforms) {
    for (std::string& variable : platform.second.environment)
      variable = variable.substr(0, variable.find('=')) + "=(hidden)";
  }
  const Json tables = settings_json(settings);
  if (print_json_if_asked(arguments, tables)) return;
  std::vector<std::vector<std::string>> rows{{"KEY", "VALUE"}};
  for (const auto& table : tables.items()) {
    for (const auto& item : table.value().items()) {
      rows.push_back({table.key() + "." + item.key(), dump_json(item.value())});
    }
  }
  std::cout << format_table(rows);
}

void migrate(const Arguments& arguments) {
  const Settings settings = settings_from(arguments);
  const std::string url = database_url(settings);
  if (url.empty())
    throw invalid("Name the PostgreSQL database in CORRAL_DATABASE_URL, or in database.url.");
  const fs::path folder = settings.server.data;
  if (!fs::exists(folder / "corral.db"))
    throw invalid(folder.string() + " holds no corral.db; check --data.");
  const File lock = lock_data_folder(folder);
  const Json rows = store::copy_to_postgres(folder / "corral.db", url);
  note_move_to_postgres(folder);
  if (arguments.has("--json")) {
    std::cout << dump_json({{"rows", rows}}, 2) << '\n';
    return;
  }
  std::cout
      << "Copied " << rows["submissions"] << " submissions and " << rows["votes"]
      << " votes, with all else. corral.db is left as it was.\nEvery server of this arena needs "
      << (folder / "secret.key").string() << ", or its contents in CORRAL_SECRET.\n";
}

void backup(const Arguments& arguments) {
  const Json report = back_up_arena(
      settings_but_address(arguments), arguments.text("FOLDER"),
      {.with_models = !arguments.has("--no-models"), .is_forced = arguments.has("--force")});
  if (print_json_if_asked(arguments, report)) return;
  const std::string folder = report["folder"];
  std::cout
      << "Backed up " << report["submissions"] << " submissions, " << report["votes"]
      << " votes and " << report["artifacts"] << " artifacts to " << folder
      << ".\nTo restore them, stop the server, and serve a copy of that folder with --data.\n";
  if (report["has_secret"] == false) {
    std::cout << "It has no secret.key: keep the value of CORRAL_SECRET safe too.\n";
  }
}

// A pod gets its request from a Secret, through the environment.
void job(const Arguments& /*arguments*/) {
  const std::optional<std::string> given = env("CORRAL_JOB");
  if (!jobs::run_job(given ? *given : std::string(std::istreambuf_iterator<char>(std::cin), {}),
                     std::cout)) {
    std::quick_exit(1);  // its last line must stay the one that holds its error
  }
}

}  // namespace

std::vector<Command> server_commands() {
  const Option config{"--config", "A TOML file of settings"};
  const Option set{"--set", "One setting, as KEY=VALUE", Option::kRepeated};
  const std::vector<Option> options{
      {"--data", "The folder for the database and the models; ./corral-data by default"},
      {"--port", "8700 by default; 0 takes a free one"},
      {"--host", "The address to listen on; 127.0.0.1 by default"},
      config,
      set,
  };
  std::vector<Option> with_json = options;
  with_json.push_back(kJsonOption);
  const std::vector<Option> backup_options{
      {"FOLDER", "The folder to make", Option::kRequired},
      {"--data", "The data folder to back up; ./corral-data by default"},
      config,
      set,
      {"--no-models", "Leave out the artifacts; a server makes them again from their sources",
       Option::kFlag},
      {"--force", "With --no-models, leave out even those whose sources are gone", Option::kFlag},
      kJsonOption};
  return {
      {.name = "demo",
       .summary = "Run the server with two real models, ready for your votes",
       .options = options,
       .examples = {"corral demo --port 8701"},
       .run = demo},
      {.name = "serve",
       .summary = "Run the server",
       .options = options,
       .examples = {"corral serve --data /var/lib/corral --set stress.timeout_s=60",
                    "corral serve --config corral.toml"},
       .run = serve},
      {.name = "settings",
       .summary = "Check the settings that `serve` would have with these flags, and print them",
       .options = with_json,
       .examples = {"corral settings --config corral.toml"},
       .run = print_settings},
      {.name = "backup",
       .summary = "Copy the database, the secret and the models into a new data folder, even while "
                  "serving",
       .options = backup_options,
       .examples = {"corral backup /mnt/backups/monday --data /var/lib/corral"},
       .run = backup},
      {.name = "migrate",
       .summary = "Copy a stopped server's SQLite database into an empty PostgreSQL one",
       .options = with_json,
       .examples =
           {"CORRAL_DATABASE_URL=postgresql://corral@db/corral corral migrate --data corral-data"},
       .run = migrate},
      {.name = "job", .summary = "Run one job of the pipeline", .run = job, .hidden = true},
  };
}

}  // namespace corral::cli
