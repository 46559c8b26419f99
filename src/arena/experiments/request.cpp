#include "arena/experiments/request.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "base/fields.h"
#include "base/hash.h"
#include "base/text.h"
#include "domain/time.h"

namespace corral::experiments {
namespace {

constexpr std::size_t kMostArms = 10;
constexpr std::size_t kMostGuardrails = 20;
constexpr std::size_t kMostNameBytes = 100;
constexpr double kLargestValue = 1e9;

std::string read_name(Fields& fields, const std::string& field, std::string fallback = "") {
  fields.read(field, fallback, kMostNameBytes);
  fields.require(!fallback.empty() && printable_line(trim(fallback)) == fallback, field,
                 "one line of text, with no space at either end");
  return fallback;
}

struct Shares {
  std::vector<std::string> ids;
  std::vector<int> slots;
};

Shares read_arms(const Json& arms) {
  if (!arms.is_array() || arms.size() < 2 || arms.size() > kMostArms) {
    throw invalid(concat("arms must be a list of 2 to ", kMostArms, "; the first is the control."));
  }
  Shares shares;
  Problems problems;
  double total = 0;
  int slots = 0;
  for (const Json& arm : arms) {
    Fields fields(arm, concat("arms[", shares.ids.size(), "]"), problems);
    shares.ids.push_back(read_name(fields, "submission_id"));
    double percentage = 0;
    fields.require(fields.has("percentage"), "percentage", "given");
    fields.read("percentage", percentage, 0, 100, "from 0 to 100");
    fields.require(percentage == 0 || percentage >= 0.1, "percentage", "0, or at least 0.1");
    fields.refuse_unknown();
    total += percentage;
    slots += shares.slots.emplace_back(std::lround(percentage * kSlots / 100));
  }
  throw_if_any(problems);
  // Three times 33.3 will do.
  if (std::abs(total - 100) > 0.11)
    throw invalid(concat("The percentages sum to ", total, ", not 100."));
  *std::ranges::max_element(shares.slots) += kSlots - slots;
  return shares;
}

std::vector<Guardrail> read_guardrails(const Json& list, Problems& problems) {
  std::vector<Guardrail> rails{{"failure_rate", true, 0.02}, {"latency_s", true, 10}};
  if (!list.is_null() && (!list.is_array() || list.size() > kMostGuardrails)) {
    problems.push_back(concat("guardrails must be a list of at most ", kMostGuardrails, "."));
    return rails;
  }
  for (std::size_t i = 0; i < list.size(); ++i) {
    Fields fields(list[i], concat("guardrails[", i, "]"), problems);
    Guardrail rail{read_name(fields, "metric"), fields.has("max_increase")};
    fields.require(rail.limits_increase != fields.has("max_decrease"), "max_increase",
                   "given, or else max_decrease");
    fields.read(rail.limits_increase ? "max_increase" : "max_decrease", rail.margin, 0,
                kLargestValue, "0 or more");
    fields.refuse_unknown();
    std::erase_if(rails, [&](const Guardrail& other) {
      return other.metric == rail.metric && other.limits_increase == rail.limits_increase;
    });
    rails.push_back(rail);
  }
  return rails;
}

std::int64_t read_time(const Json& given, std::int64_t now_ms) {
  if (!given.is_string() && !given.is_number()) {
    throw invalid("timestamp must be an ISO 8601 time, or seconds since 1970.");
  }
  const double seconds = given.is_number()
                             ? given.get<double>()
                             : static_cast<double>(parse_iso_time(given, "timestamp")) / 1000;
  if (seconds < 0 || seconds > static_cast<double>(now_ms + kDayMs) / 1000) {
    throw invalid("timestamp is before 1970 or in the future; a number must be in seconds.");
  }
  return std::llround(seconds * 1000);
}

}  // namespace

Plan parse_plan(const Json& body) {
  Problems problems;
  Fields fields(body, "", problems);
  Plan plan{.name = read_name(fields, "name"), .metric = read_name(fields, "metric", "turns")};
  const BuiltInMetric* built_in = find_built_in(plan.metric);
  plan.is_lower_better = built_in != nullptr && built_in->is_lower_better;
  fields.read("lower_is_better", plan.is_lower_better);
  plan.guardrails = read_guardrails(fields.take("guardrails"), problems);
  const Json& arms = fields.take("arms");
  fields.refuse_unknown();
  throw_if_any(problems);
  const Shares shares = read_arms(arms);
  for (const std::string& id : shares.ids) plan.arms.push_back({id});
  plan.split = Split(shares.slots);
  return plan;
}

std::vector<int> parse_shares(const Json& body, const Experiment& experiment) {
  const Plan& plan = experiment.plan;
  Fields fields(body, "The request body", Fields::Names::kBare);
  fields.require(fields.text("name", plan.name) == plan.name, "name", "left as it is");
  fields.require(fields.text("metric", plan.metric) == plan.metric, "metric", "left as it is");
  const Shares given = read_arms(fields.take("arms"));
  fields.refuse_unknown();
  std::vector<int> shares;
  for (const Arm& arm : plan.arms) {
    const auto found = std::ranges::find(given.ids, arm.submission_id);
    if (found == given.ids.end() || given.ids.size() != plan.arms.size()) {
      throw invalid("arms must name each of the experiment's submissions once, and no other.");
    }
    if (shares.emplace_back(given.slots[found - given.ids.begin()]) > 0 &&
        !arm.stop_reason.empty()) {
      throw conflict(concat(arm.submission_id, " was stopped, since ", arm.stop_reason,
                            ". To try it again, start a new experiment."));
    }
  }
  return shares;
}

Signal parse_signal(const Json& json, std::int64_t now_ms) {
  constexpr std::size_t kMostIdBytes = 256;
  Fields fields(json, "A signal", Fields::Names::kBare);
  Signal signal{.name = read_name(fields, "name"), .time_ms = now_ms};
  if (!is_signal_name(signal.name)) {
    throw invalid("Corral measures " + signal.name + " itself; give the signal another name.");
  }
  if (const Json& value = fields.take("value"); value.is_boolean()) {
    signal.value = value == true ? 1 : 0;
  } else {
    fields.read("value", signal.value, -kLargestValue, kLargestValue, "from -1e9 to 1e9");
  }
  std::string completion;
  fields.read("completion_id", completion, kMostIdBytes);
  Json identity = {signal.name, signal.value, completion};
  if (fields.has("timestamp")) {
    const std::int64_t time_ms = read_time(fields.take("timestamp"), now_ms);
    identity.push_back(time_ms);
    // A time in whole seconds stands for any moment of that second.
    signal.time_ms = time_ms % 1000 == 0 ? time_ms + 999 : time_ms;
  }
  fields.refuse_unknown({"user_id"});
  signal.digest = sha256(dump_json(identity)).substr(0, 24);
  return signal;
}

}  // namespace corral::experiments
