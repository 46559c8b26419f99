#include "app/api/versions.h"

#include <algorithm>
#include <set>

#include "app/api/details.h"
#include "app/api/live.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/reported_versions.h"

namespace corral::api {
namespace {

// A member may have changed before the blend began, or after it stopped.
std::vector<ReportedVersion> versions_in_blend(std::vector<ReportedVersion> versions,
                                               const Submission& blend) {
  const auto first_after = [&](std::int64_t time_ms) {
    return std::ranges::upper_bound(versions, time_ms, {}, &ReportedVersion::first_seen_ms);
  };
  if (!blend.is_serving() && blend.lifecycle.status != Status::kPending)
    versions.erase(first_after(blend.lifecycle.changed_ms), versions.end());
  if (const auto later = first_after(blend.created_ms); later != versions.begin())
    versions.erase(versions.begin(), later - 1);
  return versions;
}

std::string version_notice(const Submission& submission, const ReportedVersion& before,
                           const ReportedVersion& after, bool shows_names) {
  return concat("The endpoint of ", submission.display_name(),
                submission.is_blend() ? "'s member " + after.submission_id : "",
                " reported a new version on ", iso_time(after.first_seen_ms).substr(0, 10),
                shows_names ? concat(": '", after.name, "', after '", before.name, "'") : "",
                ". Votes from before and after the change count towards one rating.");
}

}  // namespace

std::vector<ReportedVersion> versions_of(store::Sql& sql, const Submission& submission) {
  if (submission.remote()) return store::read_reported_versions(sql, submission.id);
  std::vector<ReportedVersion> versions;
  std::set<std::string> listed;
  for (const Submission& member : submission.members()) {
    if (!listed.insert(member.id).second) continue;
    std::ranges::move(versions_in_blend(versions_of(sql, member), submission),
                      std::back_inserter(versions));
  }
  return versions;
}

Json version_fields(const Submission& submission, const std::vector<ReportedVersion>& versions,
                    bool shows_names) {
  Json fields = Json::object();
  std::int64_t changed_ms = 0;
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const ReportedVersion& version = versions[i];
    if (shows_names) {
      fields["reported_versions"].push_back({{"submission_id", version.submission_id},
                                             {"version", version.name},
                                             {"first_seen", iso_time(version.first_seen_ms)},
                                             {"last_seen", iso_time(version.last_seen_ms)}});
    }
    const bool is_change = i > 0 && versions[i - 1].submission_id == version.submission_id;
    if (!is_change || version.first_seen_ms < changed_ms) continue;
    changed_ms = version.first_seen_ms;
    fields["version_changed"] = iso_time(changed_ms);
    fields["version_notice"] = version_notice(submission, versions[i - 1], version, shows_names);
  }
  return fields;
}

net::Task<Json> record_with_versions(const Records& records, const Submission& submission,
                                     const arena::Standings& standings, const Viewer& viewer) {
  Json row = records.of(submission, standings, viewer);
  row["live"] = co_await fresh_live_json(records, submission, viewer);
  if (submission.weights()) co_return row;
  const std::vector<ReportedVersion> versions = co_await records.directory.database.read(
      [&](store::Sql& sql) { return versions_of(sql, submission); });
  row.update(
      version_fields(submission, versions, may_see_details(submission, viewer, records.settings)));
  co_return row;
}

}  // namespace corral::api
