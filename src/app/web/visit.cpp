#include "app/web/visit.h"

#include "app/api/filters.h"
#include "app/api/versions.h"
#include "base/text.h"

namespace corral::web {

bool Visit::may_see_details(const Submission& submission) const {
  return api::may_see_details(submission, viewer, settings);
}

void Visit::require(Role role, const std::string& task) const {
  if (!viewer) throw unauthorized("Sign in to " + task + ".");
  if (viewer->is_admin() || viewer->role == role) return;
  throw forbidden(concat("It takes a key with the role ", name_of(role), " to ", task,
                         ", and yours has the role ", name_of(viewer->role), "."));
}

net::Task<Tags> Visit::tags() const { return api::tag_filter(request, viewer, directory.database); }

net::Task<Submission> Visit::submission(std::string id) const {
  return directory.visible(std::move(id), viewer);
}

Json Visit::mention(const Submission& submission) const {
  return {{"id", directory.id_seen_by(submission, viewer)},
          {"name", directory.name_seen_by(submission, viewer)}};
}

net::Task<Json> Visit::full_record(Submission& submission) const {
  if (may_see_details(submission)) {
    co_return co_await details.full_record(submission, 0, viewer);
  }
  const arena::StandingsPtr standings = co_await insights.standings();
  co_return co_await api::record_with_versions(details.records, submission, *standings, viewer);
}

}  // namespace corral::web
