#pragma once

#include <string>

#include "base/json.h"

namespace corral::web {

// Fills in assets/pages/NAME.html, which may extend or include any of assets/parts, or a style
// sheet by its file's name. Every string is escaped. Any thread may call it. Besides inja's own
// functions, a template has:
//
//   fixed(x, places), percent(share, places), grouped(count)   "–" for null
//   money(amount)                                              the same
//   minute(iso_time), day(iso_time)                            "2025-07-08 12:26"
//   json(value)                                                for a data attribute
//   link(query, name, value, ...)                              "?..." with those changed, on the
//                                                              first page; "" removes a name, and a
//                                                              list repeats it
std::string render_page(const std::string& name, const Json& data);

}  // namespace corral::web
