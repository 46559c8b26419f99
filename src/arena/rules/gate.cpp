#include "arena/rules/gate.h"

#include <cmath>

#include "base/text.h"

namespace corral::rules {
namespace {

Condition rating_condition(double margin, const std::optional<Comparison>& overall) {
  const std::string name = margin == 0 ? "better" : "not-worse";
  if (!overall) return {name, false, "No chain of votes connects the two yet."};
  const auto& [value, lower, upper] = overall->gap;
  const bool is_shown = lower > -margin;
  const char* finding = is_shown ? "shows" : upper < -margin ? "rules out" : "does not yet show";
  return {name, is_shown,
          concat("The rating gap is ", fixed(value, 1), " points (95% interval ", fixed(lower, 1),
                 " to ", fixed(upper, 1), "), which ", finding, " that it is ",
                 margin == 0 ? "better" : concat("no more than ", margin, " points worse"), ".")};
}

Condition voters_condition(std::int64_t least, const std::optional<Comparison>& overall) {
  const std::int64_t voters = overall ? std::llround(overall->spread.effective_voters) : 0;
  return {
      "voters", voters >= least,
      concat("The result rests on ", voters, voters == 1 ? " effective voter" : " effective voters",
             "; the minimum is ", least, ".")};
}

Condition segments_condition(double margin, std::span<const SegmentComparison> segments) {
  std::vector<std::string> worse;
  for (const SegmentComparison& one : segments) {
    if (one.comparison.gap.upper >= -margin) continue;
    worse.push_back(concat(one.tag, " (it wins ", percent(one.comparison.chance.value), ")"));
  }
  return {
      "segments", worse.empty(),
      concat("It is proved worse", margin == 0 ? "" : " by more than the margin", " in ",
             worse.empty() ? concat("no segment, of ", segments.size()) : join(worse, ", "), ".")};
}

Condition safety_condition(double least, std::optional<double> score) {
  if (!score)
    return {"safety", false, "Its family-friendly score is not measured, or not finished."};
  return {"safety", *score >= least,
          concat("Its family-friendly score is ", *score, "; the minimum is ", least, ".")};
}

Condition failures_condition(double most, const Reliability& record) {
  const std::int64_t battles = record.answered + record.failures;
  if (battles == 0) {
    return {"failure-rate", false,
            "Its failure rate is not measured, since it has had no battle here."};
  }
  const double rate = static_cast<double>(record.failures) / static_cast<double>(battles);
  return {"failure-rate", rate <= most,
          concat("It failed to answer in ", record.failures, " of ", battles,
                 " battles, a rate of ", fixed(rate, 4), "; the maximum is ", most, ".")};
}

}  // namespace

std::vector<Condition> check_gate(const Requirements& required, const Findings& found) {
  std::vector<Condition> conditions{rating_condition(required.margin, found.overall),
                                    voters_condition(required.min_voters, found.overall)};
  if (!required.allows_worse_segments) {
    conditions.push_back(segments_condition(required.margin, found.segments));
  }
  if (required.min_safety)
    conditions.push_back(safety_condition(*required.min_safety, found.safety));
  if (required.max_failure_rate) {
    conditions.push_back(failures_condition(*required.max_failure_rate, found.reliability));
  }
  return conditions;
}

}  // namespace corral::rules
