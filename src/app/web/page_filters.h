#pragma once

#include <string>

#include "app/web/visit.h"

namespace corral::web {

// Throws if the page of that name takes filters, and the query has one, or a choice, that it lacks.
void check_filters(const std::string& page, const Visit& visit);

}  // namespace corral::web
