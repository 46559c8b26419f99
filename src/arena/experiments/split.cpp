#include "arena/experiments/split.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "base/hash.h"

namespace corral::experiments {

Split::Split(const std::vector<int>& shares) : shares_{shares} {
  for (int arm = 0; arm < std::ssize(shares); ++arm) {
    slots_.insert(slots_.end(), shares[arm], {.arm = arm, .has_been_treated = arm > 0});
  }
}

void Split::change(const std::vector<int>& shares) {
  std::vector<int> surplus(shares.size());
  std::ranges::transform(shares_.back(), shares, surplus.begin(), std::minus());
  shares_.push_back(shares);
  // The control gives up slots of every age alike, and a treatment its newest, whose figures are
  // the fewest.
  std::vector<Slot*> order;
  order.reserve(slots_.size());
  for (Slot& slot : slots_) order.push_back(&slot);
  std::ranges::shuffle(order, std::mt19937(phase()));
  std::ranges::stable_sort(order, std::greater(),
                           [](const Slot* slot) { return slot->arm == 0 ? 0 : slot->since_phase; });
  int restarted = 0;
  for (Slot* slot : order) {
    if (surplus[slot->arm] <= 0) continue;
    const auto wanting = std::ranges::find_if(surplus, [](int extra) { return extra < 0; });
    --surplus[slot->arm];
    ++*wanting;
    *slot = {static_cast<int>(wanting - surplus.begin()), phase(), !slot->has_been_treated, true};
    restarted += slot->restarts ? 1 : 0;
  }
  std::erase_if(order, [](const Slot* slot) { return slot->has_been_treated; });
  order.resize(std::min<std::size_t>(restarted, order.size() / 2));
  for (Slot* slot : order) *slot = {0, phase(), true, false};
}

bool Split::is_compared(int arm) const {
  return shares()[0] > 0 && shares()[0] < kSlots && shares().at(arm) > 0;
}

// One number for each slot, since a write of signals reads them all.
void to_json(Json& json, const Split& split) {
  json["shares"] = split.shares_;
  for (const Slot& slot : split.slots_) {
    json["slots"].push_back(1000 * slot.since_phase + 10 * slot.arm + (slot.restarts ? 2 : 0) +
                            (slot.has_been_treated ? 1 : 0));
  }
}

void from_json(const Json& json, Split& split) {
  json.at("shares").get_to(split.shares_);
  split.slots_.clear();
  for (const int code : json.at("slots")) {
    split.slots_.push_back({code / 10 % 100, code / 1000, code % 10 >= 2, code % 2 == 1});
  }
}

int slot_of(const std::string& experiment_id, const std::string& user) {
  return static_cast<int>(std::stoul(sha256(experiment_id + user).substr(0, 8), nullptr, 16) %
                          kSlots);
}

}  // namespace corral::experiments
