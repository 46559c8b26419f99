#include "domain/fields.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace corral {

void throw_if_any(const Problems& problems) {
  if (!problems.empty()) throw invalid(join(problems, " "));
}

Fields::Fields(const Json& object, const std::string& name, Problems& problems)
    : object_(object), prefix_(name.empty() ? "" : name + "."), problems_(problems) {
  if (!object.is_object() && !object.is_null()) problems.push_back(name + " must be an object.");
}

const Json& Fields::take(const std::string& field) {
  known_.push_back(field);
  return member(object_, field);
}

void Fields::read(const std::string& field, std::string& out, std::size_t max_bytes) {
  const Json& value = take(field);
  if (value.is_null()) return;
  // The value is not quoted: it may be a secret.
  if (!value.is_string()) return problems_.push_back(prefix_ + field + " must be a string.");
  if (value.get_ref<const std::string&>().size() > max_bytes) {
    return problems_.push_back(concat(prefix_, field, " is longer than ", max_bytes, " bytes."));
  }
  out = value;
}

void Fields::read(const std::string& field, bool& out) {
  const Json& value = take(field);
  if (value.is_null()) return;
  if (!value.is_boolean()) return refuse(field, "true or false");
  out = value;
}

void Fields::read(const std::string& field, int& out, int min, int max) {
  const Json& value = take(field);
  if (value.is_null()) return;
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (number != std::floor(number) || number < min || number > max) {
    return refuse(field, max == std::numeric_limits<int>::max()
                             ? concat("a whole number, ", min, " or more")
                             : concat("a whole number from ", min, " to ", max));
  }
  out = static_cast<int>(number);
}

void Fields::read(const std::string& field, double& out, double min, double max,
                  const char* range) {
  const Json& value = take(field);
  if (value.is_null()) return;
  if (!value.is_number() || value.get<double>() < min || value.get<double>() > max) {
    return refuse(field, concat("a number ", range));
  }
  out = value;
}

void Fields::refuse(const std::string& field, const std::string& rule) {
  problems_.push_back(concat(prefix_, field, " must be ", rule, ", not ",
                             utf8_prefix(dump_json(take(field)), 60), "."));
}

void Fields::refuse_unknown() {
  constexpr std::size_t kMaxProblems = 50;
  if (!object_.is_object()) return;
  for (const auto& item : object_.items()) {
    if (problems_.size() >= kMaxProblems) return;
    if (std::ranges::find(known_, item.key()) != known_.end()) continue;
    problems_.push_back(concat(prefix_, utf8_prefix(item.key(), 60), " is not a known field",
                               did_you_mean(item.key(), known_), "."));
  }
}

}  // namespace corral
