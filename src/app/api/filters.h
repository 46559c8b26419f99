// A request's filters. One that is not known is refused, since the unfiltered answer would pass for
// the filtered one.
#pragma once

#include <string>
#include <vector>

#include "base/net/router.h"
#include "domain/principal.h"
#include "domain/tags.h"
#include "store/database.h"

namespace corral::api {

// Throws a kInvalid Error for a parameter that is not `known`, or that is given two values. Only
// `tag` may have several.
void refuse_unknown_parameters(const net::Request& request, const std::vector<std::string>& known);
// The same for a JSON route, whose parameters are those that openapi.json gives it.
void refuse_undocumented_parameters(const net::Router& router, const net::Request& request);

// The query's `tag` parameters as they were sent, less the empty ones.
std::vector<std::string> tag_parameters(const net::Request& request);

// Those as a filter, if this viewer may use it. An admin may use any whose names are in use, and a
// developer one that they can read on a battle of their own. No refusal tells anyone but an admin
// whether a tag exists.
net::Task<Tags> tag_filter(const net::Request& request, Viewer viewer, store::Database& database);

}  // namespace corral::api
