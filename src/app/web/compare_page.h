#pragma once

#include "app/api/comparison.h"
#include "app/web/visit.h"

namespace corral::web {

// The `pair` of parts/comparison.html.
net::Task<Json> pair_of(const Visit& visit, api::ComparisonRequest asked,
                        const api::Compared& compared);

// `{comparison, html}`: the reply to /compare, and a report of that same comparison which needs
// nothing else to be read.
net::Task<Json> comparison_report(const Visit& visit);

}  // namespace corral::web
