// What every page works with, and the pages themselves.
#pragma once

#include <string>

#include "app/api/routes.h"

namespace corral::web {

struct Visit {
  const Settings& settings;
  const api::Directory& directory;
  const api::Details& details;
  arena::Insights& insights;
  const net::Request& request;
  Viewer viewer;

  [[nodiscard]] std::string query(std::string_view name) const {
    return net::lookup(request.query, name);
  }
  [[nodiscard]] bool manages(const Submission& submission) const {
    return viewer && submission.is_managed_by(*viewer);
  }
  // Its settings and its log.
  [[nodiscard]] bool may_see_details(const Submission& submission) const;
  // Throws unless the viewer is an admin or has the role. `task` completes "Sign in to ...".
  void require(Role role, const std::string& task) const;

  // The query's filter by tags. Throws if the viewer may not use it.
  [[nodiscard]] net::Task<Tags> tags() const;
  // As Directory::visible, for this viewer.
  [[nodiscard]] net::Task<Submission> submission(std::string id) const;
  // `{id, name}`, as this viewer may know them.
  [[nodiscard]] Json mention(const Submission& submission) const;
  // The record, with its details if the viewer may see them. `submission` is brought up to the same
  // moment, so that a page's parts agree.
  [[nodiscard]] net::Task<Json> full_record(Submission& submission) const;
};

// Each returns the data for the template of its name, with `title`.
net::Task<Json> battle_page(const Visit& visit, const auth::Access& access);
net::Task<Json> overview_page(const Visit& visit, store::Database& database);
net::Task<Json> leaderboard_page(const Visit& visit);
net::Task<Json> submissions_page(const Visit& visit);
net::Task<Json> submission_page(const Visit& visit, store::Database& database);
net::Task<Json> battles_page(const Visit& visit, store::Database& database);
net::Task<Json> compare_page(const Visit& visit);
net::Task<Json> competitions_page(const Visit& visit, store::Database& database);
net::Task<Json> competition_page(const Visit& visit, store::Database& database);
net::Task<Json> experiments_page(const Visit& visit, store::Database& database);
net::Task<Json> experiment_page(const Visit& visit, store::Database& database);
net::Task<Json> replays_page(const Visit& visit, store::Database& database);
net::Task<Json> new_replay_page(const Visit& visit, store::Database& database);
net::Task<Json> replay_page(const Visit& visit, store::Database& database);
net::Task<Json> events_page(const Visit& visit);
net::Task<Json> submit_page(const Visit& visit);
net::Task<Json> blend_page(const Visit& visit);
net::Task<Json> imports_page(const Visit& visit, store::Database& database);
net::Task<Json> keys_page(const Visit& visit, auth::Keys& keys);

// Each returns the JSON that a page's script asks for.
net::Task<Json> submission_log(const Visit& visit);
net::Task<Json> prompt_preview(const Visit& visit, const auth::Access& access,
                               artifacts::Catalog& catalog, serving::Replier& replier);

}  // namespace corral::web
