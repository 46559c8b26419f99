#include "app/web/chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/clock.h"
#include "base/text.h"

namespace corral::web {
namespace {

constexpr double kMostTicks = 8;
constexpr double kMostTimeTicks = 5;
constexpr double kMostTicksWithSeconds = 3;  // more of these longer labels overlap on a phone
constexpr double kMinuteMs = 60'000;

class Scale {
 public:
  Scale(const Axis& axis, const std::vector<double>& values, bool is_upward)
      : is_time_(axis.is_time), is_upward_(is_upward) {
    const auto [least, most] = std::ranges::minmax(values);
    low_ = axis.starts_at_zero ? 0 : least;
    double margin = (most - low_) * (is_time_ ? 0.02 : 0.08);
    if (margin <= 0) margin = is_time_ ? kMinuteMs : 1;
    if (!axis.starts_at_zero) low_ -= margin;
    high_ = most + margin;
  }

  [[nodiscard]] double percent(double value) const {
    const double share = (value - low_) / (high_ - low_);
    return 100 * (is_upward_ ? 1 - share : share);
  }

  [[nodiscard]] std::string place(double value) const { return fixed(percent(value), 2); }

  [[nodiscard]] Json ticks() const {
    const double step = is_time_ ? time_step() : round_step((high_ - low_) / kMostTicks);
    Json ticks = Json::array();
    const auto last = std::llround(std::floor(high_ / step));
    for (auto i = std::llround(std::ceil(low_ / step)); i <= last; ++i) {
      const double value = static_cast<double>(i) * step;
      ticks.push_back({{"at", place(value)}, {"text", tick_text(value, step)}});
    }
    return ticks;
  }

 private:
  // 1, 2 or 5 times a power of ten.
  static double round_step(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {1, 2, 5}) {
      if (factor * power >= least) return factor * power;
    }
    return 10 * power;
  }

  [[nodiscard]] double time_step() const {
    const double span = high_ - low_;
    for (const double seconds : {1, 5, 15, 30}) {
      if (1000 * seconds >= span / kMostTicksWithSeconds) return 1000 * seconds;
    }
    const double least = span / kMostTimeTicks;
    for (const double seconds : {60, 120, 300, 900, 1800, 3600, 10800, 21600}) {
      if (1000 * seconds >= least) return 1000 * seconds;
    }
    return kDayMs * round_step(std::max(1.0, least / kDayMs));
  }

  [[nodiscard]] std::string tick_text(double value, double step) const {
    constexpr std::array kMonths{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                 "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    if (!is_time_)
      return fixed(value, std::max(0, static_cast<int>(-std::floor(std::log10(step)))));
    const std::string time = iso_time(std::llround(value));
    if (std::fmod(value, kDayMs) != 0) return time.substr(11, step < kMinuteMs ? 8 : 5);
    return concat(std::stoi(time.substr(8, 2)), " ", kMonths.at(std::stoi(time.substr(5, 2)) - 1));
  }

  bool is_time_;
  bool is_upward_;
  double low_ = 0;
  double high_ = 1;
};

Json shapes_json(const std::vector<Shape>& shapes, const Scale& across, const Scale& up) {
  Json drawn = Json::array();
  for (const Shape& shape : shapes) {
    std::string points;
    for (const Point& point : shape.points) {
      points += across.place(point.x) + "," + up.place(point.y) + " ";
    }
    drawn.push_back({{"points", points}, {"look", shape.look}});
  }
  return drawn;
}

Json marks_json(const std::vector<Mark>& marks, const Scale& across, const Scale& up) {
  constexpr Point kLabelSize{22, 5};
  std::vector<Point> labelled;
  Json drawn = Json::array();
  for (const Mark& mark : marks) {
    const Point at{across.percent(mark.at.x), up.percent(mark.at.y)};
    const bool has_label = !mark.label.empty() && std::ranges::none_of(labelled, [&](Point other) {
      return std::abs(other.x - at.x) < kLabelSize.x && std::abs(other.y - at.y) < kLabelSize.y;
    });
    if (has_label) labelled.push_back(at);
    drawn.push_back({{"x", across.place(mark.at.x)},
                     {"y", up.place(mark.at.y)},
                     {"look", mark.look},
                     {"tip", mark.tip},
                     {"href", mark.href},
                     {"label", has_label ? mark.label : ""},
                     {"is_far_right", at.x > 100 - kLabelSize.x}});
  }
  return drawn;
}

}  // namespace

Json Chart::json() const {
  std::vector<Point> all = in_view;
  for (const Shape& line : lines) all.insert(all.end(), line.points.begin(), line.points.end());
  for (const Mark& mark : marks) all.push_back(mark.at);
  if (all.empty()) return nullptr;
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Point& point : all) {
    xs.push_back(point.x);
    ys.push_back(point.y);
  }
  const Scale across(x, xs, false);
  const Scale up(y, ys, true);
  Json chart;
  chart["description"] = description;
  chart["x_title"] = x.title;
  chart["y_title"] = y.title;
  chart["x_ticks"] = across.ticks();
  chart["y_ticks"] = up.ticks();
  chart["lines"] = shapes_json(lines, across, up);
  chart["areas"] = shapes_json(areas, across, up);
  chart["marks"] = marks_json(marks, across, up);
  return chart;
}

}  // namespace corral::web
