#include "base/json_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace corral {
namespace {

std::string whole_number_rule(std::int64_t min, std::int64_t max) {
  return concat("a whole number from ", min, " to ", max);
}

}  // namespace

bool is_integer_within(const Json& value, std::int64_t min, std::int64_t max) {
  if (!value.is_number_integer()) return false;
  const auto number = value.get<std::int64_t>();
  const bool wrapped = value.is_number_unsigned() && number < 0;
  return !wrapped && number >= min && number <= max;
}

JsonReader::JsonReader(const Json& object, std::string what, Names names)
    : object_(object), what_(std::move(what)), names_(names) {
  if (!object.is_object()) throw invalid(what_ + " must be a JSON object.");
}

const Json& JsonReader::operator[](const std::string& name) const {
  asked_.push_back(name);
  return member(object_, name);
}

bool JsonReader::is_set_to_null(const std::string& name) const {
  return object_.contains(name) && !has(name);
}

JsonReader JsonReader::child(const std::string& name) const {
  static const Json kEmpty = Json::object();
  return {has(name) ? (*this)[name] : kEmpty, name + " in " + what_, names_};
}

bool JsonReader::flag(const std::string& name, bool fallback) const {
  const Json& value = (*this)[name];
  if (value.is_null()) return fallback;
  require(value.is_boolean(), name, "true or false");
  return value.get<bool>();
}

std::string JsonReader::text(const std::string& name, const std::string& fallback) const {
  const Json& value = (*this)[name];
  if (value.is_null()) return fallback;
  require(value.is_string(), name, "a string");
  return value.get<std::string>();
}

float JsonReader::number(const std::string& name, float fallback) const {
  const Json& value = (*this)[name];
  if (value.is_null()) return fallback;
  require(value.is_number() && std::abs(value.get<double>()) <= std::numeric_limits<float>::max(),
          name, "a finite number");
  return value.get<float>();
}

std::optional<std::int64_t> JsonReader::integer(const std::string& name, std::int64_t min,
                                                std::int64_t max) const {
  const Json& value = (*this)[name];
  if (value.is_null()) return std::nullopt;
  require(is_integer_within(value, min, max), name, whole_number_rule(min, max));
  return value.get<std::int64_t>();
}

int JsonReader::count(const std::string& name, int max, std::optional<int> fallback) const {
  if (const auto value = integer(name, 1, max)) return static_cast<int>(*value);
  require(fallback.has_value(), name, whole_number_rule(1, max));
  return *fallback;
}

double JsonReader::positive(const std::string& name, std::optional<double> fallback) const {
  const Json& value = (*this)[name];
  if (value.is_null() && fallback) return *fallback;
  require(value.is_number() && value > 0, name, "a number above 0");
  return value.get<double>();
}

void JsonReader::require(bool holds, const std::string& name, const std::string& rule) const {
  if (holds) return;
  throw invalid(name + (names_ == Names::kQualified ? " in " + what_ : "") + " must be " + rule +
                ".");
}

void JsonReader::refuse_others(std::vector<std::string> ignored) const {
  std::vector<std::string> known = std::move(ignored);
  known.insert(known.end(), asked_.begin(), asked_.end());
  for (const auto& [name, value] : object_.get_ref<const Json::object_t&>()) {
    if (value.is_null() || std::ranges::count(known, name) > 0) continue;
    throw invalid(
        concat("The field ", in_quotes(name), " is not known", did_you_mean(name, known), "."));
  }
}

}  // namespace corral
