#include "base/fields.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"

namespace corral {
namespace {

std::string whole_number_rule(std::int64_t min, std::int64_t max) {
  return concat("a whole number from ", min, " to ", max);
}

}  // namespace

void throw_if_any(const Problems& problems) {
  if (!problems.empty()) throw invalid(join(problems, " "));
}

bool is_integer_within(const Json& value, std::int64_t min, std::int64_t max) {
  if (!value.is_number_integer()) return false;
  const auto number = value.get<std::int64_t>();
  const bool wrapped = value.is_number_unsigned() && number < 0;
  return !wrapped && number >= min && number <= max;
}

bool is_string_list(const Json& value) {
  return value.is_array() &&
         std::all_of(value.begin(), value.end(), [](const Json& one) { return one.is_string(); });
}

Fields::Fields(const Json& object, const std::string& name, Problems& problems)
    : object_(object), prefix_(name.empty() ? "" : name + "."), problems_(&problems) {
  if (!object.is_object() && !object.is_null()) problems.push_back(name + " must be an object.");
}

Fields::Fields(const Json& object, const std::string& name, Names names)
    : object_(object), suffix_(names == Names::kQualified ? " in " + name : "") {
  if (!object.is_object()) throw invalid(name + " must be a JSON object.");
}

const Json& Fields::take(const std::string& field) {
  known_.push_back(field);
  return member(object_, field);
}

Fields Fields::child(const std::string& field) {
  static const Json kEmpty = Json::object();
  return {has(field) ? take(field) : kEmpty, prefix_ + field + suffix_};
}

void Fields::read(const std::string& field, std::string& out, std::size_t max_bytes) {
  const Json& value = take(field);
  if (value.is_null()) return;
  // The value is not quoted: it may be a secret.
  if (!value.is_string()) return report(field, "must be a string");
  if (value.get_ref<const std::string&>().size() > max_bytes) {
    return report(field, concat("is longer than ", max_bytes, " bytes"));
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
                             : whole_number_rule(min, max));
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

bool Fields::flag(const std::string& field, bool fallback) {
  read(field, fallback);
  return fallback;
}

std::string Fields::text(const std::string& field, std::string fallback) {
  read(field, fallback, std::string::npos);
  return fallback;
}

float Fields::number(const std::string& field, double fallback) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  read(field, fallback, -kLargest, kLargest, "that fits a 32-bit float");
  return static_cast<float>(fallback);
}

std::optional<std::int64_t> Fields::integer(const std::string& field, std::int64_t min,
                                            std::int64_t max) {
  const Json& value = take(field);
  if (is_integer_within(value, min, max)) return value.get<std::int64_t>();
  if (!value.is_null()) refuse(field, whole_number_rule(min, max));
  return std::nullopt;
}

int Fields::count(const std::string& field, int max, std::optional<int> fallback) {
  if (!fallback && !has(field)) report(field, "must be " + whole_number_rule(1, max));
  return static_cast<int>(integer(field, 1, max).value_or(fallback.value_or(1)));
}

double Fields::positive(const std::string& field, std::optional<double> fallback) {
  require(fallback || has(field), field, "a number above 0");
  double value = fallback.value_or(1);
  read(field, value, std::numeric_limits<double>::denorm_min(), HUGE_VAL, "above 0");
  return value;
}

void Fields::require(bool holds, const std::string& field, const std::string& rule) {
  if (!holds) report(field, "must be " + rule);
}

void Fields::refuse(const std::string& field, const std::string& rule) {
  report(field, concat("must be ", rule, ", not ", utf8_prefix(dump_json(take(field)), 60)));
}

void Fields::refuse_unknown(const std::vector<std::string>& ignored) {
  constexpr std::size_t kMaxProblems = 50;
  if (!object_.is_object()) return;
  known_.insert(known_.end(), ignored.begin(), ignored.end());
  for (const auto& item : object_.items()) {
    if (problems_ == nullptr ? item.value().is_null() : problems_->size() >= kMaxProblems) continue;
    if (std::ranges::find(known_, item.key()) != known_.end()) continue;
    report(utf8_prefix(item.key(), 60), "is not a known field" + did_you_mean(item.key(), known_));
  }
}

void Fields::report(std::string_view field, const std::string& fault) {
  std::string problem = concat(prefix_, field, suffix_, " ", fault, ".");
  if (problems_ == nullptr) throw invalid(problem);
  problems_->push_back(std::move(problem));
}

}  // namespace corral
