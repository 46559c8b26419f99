// Who uses which recurrent state, and which of them are snapshots of cached prompts.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

#include "inference/engine/backend.h"

namespace corral::engine {

// A snapshot is the state at the end of a page of PageCache's tree. It is never written again, and
// stays after its last user until `allocate` needs it, the longest unused first. Whoever holds a
// snapshot holds its page.
class StateCache {
 public:
  explicit StateCache(int count);

  // How many times `allocate` can be called.
  [[nodiscard]] int available() const;
  StateId allocate();
  // Does nothing with kNoState.
  void release(StateId state);

  // Takes hold of the page's snapshot, if it has one.
  std::optional<StateId> find(PageId page);
  // Makes a state that the caller holds the page's snapshot, unless the page has one.
  [[nodiscard]] bool publish(PageId page, StateId state);
  // Drops the snapshot of a page that nobody holds, if it has one.
  void forget(PageId page);

 private:
  struct Slot {
    int users = 0;
    std::optional<PageId> page;
  };

  std::vector<Slot> slots_;
  std::map<PageId, StateId> snapshots_;
  std::vector<StateId> empty_;
  std::list<PageId> unused_;  // pages whose snapshots have no users, oldest first
};

}  // namespace corral::engine
