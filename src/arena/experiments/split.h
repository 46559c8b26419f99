// Which arm each user is in, and which users can be compared after the shares have changed.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace corral::experiments {

// A hash puts each user in one of these for the whole experiment, and each belongs to one arm.
inline constexpr int kSlots = 1000;

struct Slot {
  int arm = 0;  // 0 is the control
  // The phase from which its users' figures count. All of a slot's earlier figures are dropped
  // together, whether or not its users come back, so that who is dropped says nothing about them.
  int since_phase = 0;
  // Whether it had only ever had the control by then, so that its users can start afresh.
  bool restarts = false;
  bool has_been_treated = false;
};

class Split {
 public:
  Split() = default;
  // The shares are counts of slots, which sum to kSlots.
  explicit Split(const std::vector<int>& shares);

  // Starts the next phase, and moves as few slots as it can. The slots that leave the control are
  // matched by some that stay in it and also start afresh: users who come back differ from new
  // ones, and can be compared only with each other.
  void change(const std::vector<int>& shares);

  [[nodiscard]] int phase() const { return static_cast<int>(shares_.size()) - 1; }
  [[nodiscard]] const std::vector<int>& shares(int phase) const { return shares_.at(phase); }
  [[nodiscard]] const std::vector<int>& shares() const { return shares_.back(); }
  [[nodiscard]] const Slot& slot(int number) const { return slots_.at(number); }
  // Whether it is being compared: a treatment with the control, or the control with any.
  [[nodiscard]] bool is_compared(int arm) const;

  friend void to_json(Json& json, const Split& split);
  friend void from_json(const Json& json, Split& split);

 private:
  std::vector<std::vector<int>> shares_;  // by phase
  std::vector<Slot> slots_;
};

int slot_of(const std::string& experiment_id, const std::string& user);

}  // namespace corral::experiments
