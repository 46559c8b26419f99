#pragma once

#include <string>

#include "base/json.h"
#include "net/http.h"

namespace corral::web {

// Fills in assets/NAME.html, inside the layout. Every value is escaped. For the event loop's
// thread.
net::Response render_page(const std::string& name, const Json& data, int status = 200);

}  // namespace corral::web
