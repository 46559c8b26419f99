#include "inference/engine/state_cache.h"

#include <cassert>

namespace corral::engine {

StateCache::StateCache(int count) : slots_(count) {
  for (StateId state = count - 1; state >= 0; --state) empty_.push_back(state);
}

int StateCache::available() const { return static_cast<int>(empty_.size() + unused_.size()); }

StateId StateCache::allocate() {
  assert(available() > 0);
  if (empty_.empty()) forget(unused_.front());
  const StateId state = empty_.back();
  empty_.pop_back();
  slots_[state] = {.users = 1};
  return state;
}

void StateCache::release(StateId state) {
  if (state == kNoState) return;
  Slot& slot = slots_[state];
  assert(slot.users > 0);
  if (--slot.users > 0) return;
  if (slot.page) {
    unused_.push_back(*slot.page);
  } else {
    empty_.push_back(state);
  }
}

std::optional<StateId> StateCache::find(PageId page) {
  const auto found = snapshots_.find(page);
  if (found == snapshots_.end()) return std::nullopt;
  if (slots_[found->second].users++ == 0) unused_.remove(page);
  return found->second;
}

bool StateCache::publish(PageId page, StateId state) {
  const bool is_first = snapshots_.emplace(page, state).second;
  if (is_first) slots_[state].page = page;
  return is_first;
}

void StateCache::forget(PageId page) {
  const auto snapshot = snapshots_.extract(page);
  if (!snapshot) return;
  assert(slots_[snapshot.mapped()].users == 0);
  unused_.remove(page);
  empty_.push_back(snapshot.mapped());
}

}  // namespace corral::engine
