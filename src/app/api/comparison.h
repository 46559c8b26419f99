#pragma once

#include <optional>

#include "app/api/record.h"
#include "arena/rules/gate.h"
#include "base/net/http.h"

namespace corral::api {

struct ComparisonRequest {
  Submission a;
  Submission b;
  Viewer viewer;
  Tags tags;
  std::optional<rules::Requirements> required;
  bool decides = false;  // a release depends on it, so remembered segments will not do

  // Both have fought in every segment, so whoever manages either can read its tag on a battle.
  [[nodiscard]] bool may_see_segments() const {
    return viewer && (a.is_managed_by(*viewer) || b.is_managed_by(*viewer));
  }
};

// From the query. Throws for what this viewer may not ask.
net::Task<ComparisonRequest> comparison_request(const net::Request& request, Viewer viewer,
                                                const Directory& directory);

// What the whole comparison and a segment's have in common. With none, it is undecided.
Json verdict_json(const std::optional<rules::Comparison>& found);

struct Compared {
  Json reply;                     // to /compare, which pages and promotions show too
  arena::StandingsPtr standings;  // of the votes that it counts
};

net::Task<Compared> compare_submissions(const ComparisonRequest& asked, const Records& records);

}  // namespace corral::api
