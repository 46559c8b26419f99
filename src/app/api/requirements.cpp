#include "app/api/requirements.h"

#include "app/api/routes.h"
#include "base/text.h"

namespace corral::api {
namespace {

std::optional<double> query_number(const net::Request& request, const std::string& name,
                                   double most) {
  const std::string text = net::lookup(request.query, name);
  if (text.empty()) return std::nullopt;
  const std::optional<double> number = parse_double(text);
  if (number && *number >= 0 && *number <= most) return number;
  throw invalid(concat(name, " must be a number from 0 to ", most, ", not ", in_quotes(text), "."));
}

}  // namespace

std::optional<rules::Requirements> requirements_of(const net::Request& request) {
  constexpr double kWidestMargin = 1000;
  const auto has = [&](const char* name) { return !net::lookup(request.query, name).empty(); };
  const std::string wanted = net::lookup(request.query, "require");
  if (wanted.empty()) {
    for (const char* name :
         {"margin", "min_voters", "min_safety", "max_failure_rate", "allow_worse_segments"}) {
      if (has(name))
        throw invalid(
            concat(name, " is a part of the gate, so it needs require: better or not-worse."));
    }
    return std::nullopt;
  }
  if (wanted != "better" && wanted != "not-worse") {
    throw invalid(concat("require must be better or not-worse, not ", in_quotes(wanted), "."));
  }
  if (wanted == "better" && has("margin"))
    throw invalid("A margin goes with not-worse, and not with better.");
  rules::Requirements required{.margin = query_number(request, "margin", kWidestMargin).value_or(0),
                               .allows_worse_segments = query_flag(request, "allow_worse_segments"),
                               .min_safety = query_number(request, "min_safety", 1),
                               .max_failure_rate = query_number(request, "max_failure_rate", 1)};
  if (wanted == "not-worse" && required.margin == 0) {
    throw invalid("not-worse needs a margin above 0, in rating points; 20 is a win chance of 47%.");
  }
  if (has("min_voters")) required.min_voters = query_count(request, "min_voters");
  return required;
}

}  // namespace corral::api
