// Competitions, with Chaiverse's field names.
#include "app/api/filters.h"
#include "app/api/routes.h"
#include "arena/battles/competitions.h"
#include "base/clock.h"
#include "store/competitions.h"
#include "store/submissions.h"

namespace corral::api {
namespace {

std::vector<Submission> enrolled_submissions(store::Sql& sql, const Competition& competition) {
  std::vector<Submission> enrolled;
  enrolled.reserve(competition.enrolled.size());
  for (const std::string& id : competition.enrolled) {
    enrolled.push_back(store::get_submission(sql, id));
  }
  return enrolled;
}

// What all of these routes work with.
struct CompetitionRoutes {
  const Access& access;
  const Records& records;
  store::Database& database;
  arena::Insights& insights;

  [[nodiscard]] Json fields(const Competition& competition, const std::vector<Submission>& enrolled,
                            const Viewer& viewer) const {
    // Sorted again, since an alias's place among the real ids would hint at its own.
    std::set<std::string> ids;
    for (const Submission& one : enrolled) ids.insert(records.directory.id_seen_by(one, viewer));
    const std::int64_t now = now_ms();
    return {{"competition_id", competition.id},
            {"display_name", competition.display_name},
            {"status", competition.status_at(now)},
            {"accepts_enrollment", competition.accepts_enrollment_at(now)},
            {"timestamp", iso_time(competition.created_ms)},
            {"submission_date_range", date_range_json(competition.submitting)},
            {"evaluation_date_range", date_range_json(competition.evaluating)},
            {"chat_routing", {{"percentage", competition.percentage}}},
            {"enrolled_submission_ids", ids}};
  }

  [[nodiscard]] net::Task<Json> read(std::string id, Viewer viewer) const {
    co_return co_await database.scan([&](store::Sql& sql) {
      const Competition competition = store::get_competition(sql, id);
      return fields(competition, enrolled_submissions(sql, competition), viewer);
    });
  }

  [[nodiscard]] net::Task<net::Response> list(const net::Request& request) const {
    const Viewer viewer = co_await access.viewer_of(request);
    const std::string status = net::lookup(request.query, "status");
    if (!status.empty() && !named<CompetitionStatus>(status)) {
      throw invalid("status must be upcoming, submitting, evaluating or ended.");
    }
    co_return co_await database.scan([&](store::Sql& sql) {
      Json listed = Json::array();
      for (const Competition& one : store::all_competitions(sql)) {
        // Clients ask for `submitting` to find where to enroll, which may be one that is under way.
        if (status == "submitting" ? one.accepts_enrollment_at(now_ms())
                                   : status.empty() || name_of(one.status_at(now_ms())) == status)
          listed.push_back(fields(one, enrolled_submissions(sql, one), viewer));
      }
      return net::json_response({{"competitions", listed}});
    });
  }

  [[nodiscard]] net::Task<net::Response> show(const net::Request& request) const {
    const Viewer viewer = co_await access.viewer_of(request);
    co_return net::json_response(co_await read(request.params.at("id"), viewer));
  }

  // The records of the enrolled, best first, rated by the votes of its own battles.
  [[nodiscard]] net::Task<net::Response> leaderboard(const net::Request& request) const {
    const Viewer viewer = co_await access.viewer_of(request);
    Competition competition;
    std::vector<Submission> enrolled = co_await database.scan([&](store::Sql& sql) {
      competition = store::get_competition(sql, request.params.at("id"));
      return enrolled_submissions(sql, competition);
    });
    std::ranges::sort(enrolled, {}, &Submission::created_ms);
    const Tags tags = co_await tag_filter(request, viewer, database);
    const arena::StandingsPtr standings = co_await insights.standings_of(competition, tags);
    co_return co_await net::blocking([&] {
      Json board = fields(competition, enrolled, viewer);
      board["leaderboard_rows"] = records.ranked(std::move(enrolled), *standings, viewer);
      return net::json_response(board);
    });
  }

  [[nodiscard]] net::Task<net::Response> create(const net::Request& request) const {
    const Principal caller = co_await access.require(request, Role::kAdmin);
    const Competition competition = parse_competition(request.json());
    co_await arena::create_competition(database, competition, caller);
    co_return net::json_response(co_await read(competition.id, caller));
  }

  [[nodiscard]] net::Task<net::Response> replace(const net::Request& request) const {
    const Principal caller = co_await access.require(request, Role::kAdmin);
    const std::string id = request.params.at("id");
    const Json body = request.json();
    const Competition competition = parse_competition(body, id);
    if (competition.id != id) throw invalid("A competition's id cannot change.");
    const bool lists_enrolled = !member(body, "enrolled_submission_ids").is_null();
    co_await arena::replace_competition(database, competition, lists_enrolled, caller);
    co_return net::json_response(co_await read(id, caller));
  }

  [[nodiscard]] net::Task<net::Response> remove(const net::Request& request) const {
    co_await access.require(request, Role::kAdmin);
    co_await arena::remove_competition(database, request.params.at("id"));
    co_return net::json_response({{"competition_id", request.params.at("id")}});
  }

  [[nodiscard]] net::Task<net::Response> change_enrollment(const net::Request& request) const {
    const Principal caller = co_await access.require(request, Role::kDeveloper);
    const std::string id = request.params.at("id");
    co_await arena::set_enrolled(database, id, request.params.at("submission_id"),
                                 request.method == "POST", caller);
    const Json changed = co_await read(id, caller);
    co_return net::json_response(changed["enrolled_submission_ids"]);
  }
};

}  // namespace

void add_competition_routes(net::Router& router, const Access& access, const Records& records,
                            store::Database& database, arena::Insights& insights) {
  using Routes = CompetitionRoutes;
  const auto routes = std::make_shared<const Routes>(access, records, database, insights);
  router.add("GET", "/competitions", std::bind_front(&Routes::list, routes));
  router.add("POST", "/competitions", std::bind_front(&Routes::create, routes));
  router.add("GET", "/competitions/{id}", std::bind_front(&Routes::show, routes));
  router.add("PUT", "/competitions/{id}", std::bind_front(&Routes::replace, routes));
  router.add("DELETE", "/competitions/{id}", std::bind_front(&Routes::remove, routes));
  router.add("GET", "/competitions/{id}/leaderboard",
             std::bind_front(&Routes::leaderboard, routes));
  for (const char* method : {"POST", "DELETE"}) {
    router.add(method, "/competitions/{id}/enrolled_submission_ids/{submission_id}",
               std::bind_front(&Routes::change_enrollment, routes));
  }
}

}  // namespace corral::api
