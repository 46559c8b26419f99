#include "inference/checkpoint/rope.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/text.h"
#include "inference/checkpoint/decoder.h"
#include "inference/checkpoint/family.h"

namespace corral::checkpoint {
namespace {

constexpr double kUsualTheta = 10000;
constexpr double kTurn = 2 * std::numbers::pi;

class RopeReader {
 public:
  // `theta` is for a rope that has none of its own.
  RopeReader(Fields& config, Fields own, double theta, int& context)
      : config_(config),
        own_(std::move(own)),
        theta_(own_.positive("rope_theta", theta)),
        context_(context) {}

  engine::Rope read(int head_dim, Turns turns) && {
    const std::string kind = own_.text("rope_type", own_.text("type", "default"));
    const double share =
        own_.positive("partial_rotary_factor", config_.positive("partial_rotary_factor", 1));
    own_.require(share <= 1, "partial_rotary_factor", "at most 1");
    const auto turned = static_cast<int>(head_dim * share);
    if (kind == "proportional") return proportional(head_dim, turned);
    if (share != 1 && turns == Turns::kWholeHead)
      throw unsupported("The native engine has no partial rotary embedding for this architecture");
    own_.require(turned > 0 && turned % 2 == 0, "partial_rotary_factor",
                 "a share of a head that is an even number");
    rope_ = engine::plain_rope(theta_, turned);
    if (kind == "linear") {
      slow_down(own_.positive("factor"), [](int) { return 1; });
    } else if (kind == "llama3") {
      scale_llama3();
    } else if (kind == "longrope" || kind == "su" || (kind == "yarn" && own_.has("long_factor"))) {
      scale_longrope();
    } else if (kind == "yarn") {
      scale_yarn(turned);
    } else if (kind != "default") {
      throw unsupported(
          "The native engine has linear, llama3, yarn and longrope rope scaling, not " +
          excerpt(kind));
    }
    return std::move(rope_);
  }

 private:
  // Each frequency goes its own `share` of the way to being divided by `factor`.
  void slow_down(double factor, const std::function<double(int)>& share) {
    for (int i = 0; i < std::ssize(rope_.frequencies); ++i) {
      const double slowed = std::lerp(1.0, 1 / factor, std::clamp(share(i), 0.0, 1.0));
      rope_.frequencies[i] = static_cast<float>(rope_.frequencies[i] * slowed);
    }
  }

  int trained_context() {
    constexpr const char* kField = "original_max_position_embeddings";
    return config_.count(kField, kMaxContext, own_.count(kField, kMaxContext, context_));
  }

  double stretch() {
    return own_.positive("factor", static_cast<double>(context_) / trained_context());
  }

  // The pairs span the whole head, and the slowest of them stand still.
  engine::Rope proportional(int head_dim, int turned) {
    rope_ = engine::plain_rope(theta_, head_dim);
    std::fill(rope_.frequencies.begin() + turned / 2, rope_.frequencies.end(), 0);
    slow_down(own_.positive("factor", 1), [](int) { return 1; });
    return std::move(rope_);
  }

  void scale_llama3() {
    const double factor = own_.positive("factor");
    const double low = own_.positive("low_freq_factor");
    const double high = own_.positive("high_freq_factor");
    own_.require(high > low, "high_freq_factor", "above low_freq_factor");
    const double trained = trained_context();
    slow_down(factor, [&](int i) {
      return (high - trained * rope_.frequencies[i] / kTurn) / (high - low);
    });
  }

  void scale_yarn(int width) {
    own_.require(theta_ > 1, "rope_theta", "above 1");
    const double factor = stretch();
    const auto pair_that_turns = [&](const char* field, double times) {
      return width * std::log(trained_context() / (own_.positive(field, times) * kTurn)) /
             (2 * std::log(theta_));
    };
    double first = pair_that_turns("beta_fast", 32);
    double last = pair_that_turns("beta_slow", 1);
    if (own_.flag("truncate", true)) {
      first = std::floor(first);
      last = std::ceil(last);
    }
    first = std::max(first, 0.0);
    last = std::min(last, width - 1.0);
    const double span = last == first ? 0.001 : last - first;
    slow_down(factor, [&](int i) { return (i - first) / span; });

    const auto growth = [&](double rate) {
      return 1 + 0.1 * rate * std::log(std::max(factor, 1.0));
    };
    const double rate = own_.number("mscale", 0);
    const double rate_of_all = own_.number("mscale_all_dim", 0);
    set_amplitude(rate > 0 && rate_of_all > 0 ? growth(rate) / growth(rate_of_all) : growth(1));
  }

  // Past the trained context, transformers turns the whole sequence again by the long factors. A
  // cache cannot follow that, so the context ends there unless both sets are the same.
  void scale_longrope() {
    const Json& factors = own_.take("short_factor");
    own_.require(factors.is_array() && factors.size() == rope_.frequencies.size() &&
                     std::ranges::all_of(
                         factors, [](const Json& one) { return one.is_number() && one > 0; }),
                 "short_factor", concat(rope_.frequencies.size(), " numbers above 0"));
    for (std::size_t i = 0; i < factors.size(); ++i)
      rope_.frequencies[i] /= factors[i].get<float>();
    const int trained = trained_context();
    set_amplitude(
        std::sqrt(1 + std::log(std::max(stretch(), 1.0)) / std::log(std::max(trained, 2))));
    if (own_.take("long_factor") != factors) context_ = std::min(context_, trained);
  }

  void set_amplitude(double unless_stated) {
    rope_.amplitude = static_cast<float>(own_.positive("attention_factor", unless_stated));
  }

  Fields& config_;
  Fields own_;
  double theta_;
  int& context_;
  engine::Rope rope_;
};

}  // namespace

Fields rope_fields(Fields& config) {
  return config.child(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
}

void parse_rope(Fields& config, engine::Architecture& a, Turns turns) {
  const double theta = config.child("rope_parameters")
                           .positive("rope_theta", config.positive("rope_theta", kUsualTheta));
  a.ropes = {RopeReader(config, rope_fields(config), theta, a.context)
                 .read(a.attention(0).head_dim, turns)};
  for_each_attention(a, [](engine::AttentionSpec& s, int) { s.rope = 0; });
}

void parse_rope_by_kind(Fields& config, engine::Architecture& a, const std::vector<bool>& slides,
                        const std::string& sliding_theta_field) {
  Fields all = config.child("rope_parameters");
  const auto read = [&](bool sliding, int head_dim) {
    const std::string kind = sliding ? "sliding_attention" : "full_attention";
    const std::string theta_field = sliding ? sliding_theta_field : "rope_theta";
    const double theta = all.child(kind).positive(
        "rope_theta", all.positive(theta_field, config.positive(theta_field, kUsualTheta)));
    const bool is_own = sliding || (all.has(kind) && !config.has("rope_scaling"));
    return RopeReader(config, is_own ? all.child(kind) : rope_fields(config), theta, a.context)
        .read(head_dim, Turns::kWholeHead);
  };
  std::map<std::pair<bool, int>, int> known;
  for_each_attention(a, [&](engine::AttentionSpec& s, int layer) {
    const auto [entry, is_new] =
        known.emplace(std::pair(slides[layer], s.head_dim), static_cast<int>(a.ropes.size()));
    if (is_new) a.ropes.push_back(read(slides[layer], s.head_dim));
    s.rope = entry->second;
  });
}

}  // namespace corral::checkpoint
