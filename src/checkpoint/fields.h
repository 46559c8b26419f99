// Typed reads of a stranger's JSON object. A member that is null counts as absent.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace corral::checkpoint {

// A stranger's text, made fit for a one-line message.
inline std::string excerpt(std::string_view text) {
  return printable(utf8_prefix(text.substr(0, text.find('\n')), 120));
}

class Fields {
 public:
  // `object` must outlive this. `where` names it in errors: "config.json".
  Fields(const Json& object, std::string where) : object_(object), where_(std::move(where)) {
    if (!object.is_object()) throw invalid(where_ + " must be a JSON object.");
  }

  [[nodiscard]] const Json& operator[](const std::string& name) const {
    static const Json kAbsent;
    const auto found = object_.find(name);
    return found == object_.end() ? kAbsent : *found;
  }

  [[nodiscard]] bool has(const std::string& name) const { return !(*this)[name].is_null(); }
  [[nodiscard]] bool is_set_to_null(const std::string& name) const {
    return object_.contains(name) && !has(name);
  }

  [[nodiscard]] Fields child(const std::string& name) const {
    static const Json kEmpty = Json::object();
    return {has(name) ? (*this)[name] : kEmpty, name + " in " + where_};
  }

  [[nodiscard]] int count(const std::string& name, int max,
                          std::optional<int> fallback = {}) const {
    const Json& value = (*this)[name];
    if (value.is_null() && fallback) return *fallback;
    require(value.is_number_integer() && value >= 1 && value <= max, name,
            concat("a whole number from 1 to ", max));
    return value.get<int>();
  }

  [[nodiscard]] double positive(const std::string& name,
                                std::optional<double> fallback = {}) const {
    const Json& value = (*this)[name];
    if (value.is_null() && fallback) return *fallback;
    require(value.is_number() && value > 0, name, "a number above 0");
    return value.get<double>();
  }

  [[nodiscard]] bool flag(const std::string& name, bool fallback) const {
    if (!has(name)) return fallback;
    require((*this)[name].is_boolean(), name, "true or false");
    return (*this)[name].get<bool>();
  }

  [[nodiscard]] std::string text(const std::string& name, const std::string& fallback) const {
    if (!has(name)) return fallback;
    require((*this)[name].is_string(), name, "a string");
    return (*this)[name].get<std::string>();
  }

  void require(bool holds, const std::string& name, const std::string& what) const {
    if (!holds) throw invalid(name + " in " + where_ + " must be " + what + ".");
  }

 private:
  const Json& object_;
  std::string where_;
};

}  // namespace corral::checkpoint
