// Who uses which page of the key-value cache, and which prompts the unused pages still hold.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "inference/engine/backend.h"
#include "inference/engine/state_cache.h"

namespace corral::engine {

// Full pages of prompts form a tree: a page is found by the page before it and by its own tokens.
// It stays there after its last user, until `allocate` needs it, the longest unused first.
//
// Whoever holds a page of the tree holds those before it, and releases them from last to first. So
// a page is always evicted before its parent.
class PageCache {
 public:
  static constexpr PageId kRoot = -1;

  // An adapter's keys and values differ from any other's, so each has a tree of its own.
  static PageId root_of(const Adapter* adapter) {
    return adapter ? kRoot - adapter->number : kRoot;
  }

  explicit PageCache(CacheShape cache_shape);

  // How many times `allocate` can be called.
  [[nodiscard]] int available() const;
  PageId allocate();
  void release(PageId page);

  // Takes hold of the page with these tokens after `parent`, if there is one.
  std::optional<PageId> find(PageId parent, std::span<const TokenId> tokens);

  // Enters a page that was just filled. If the tree has its twin, the caller is given that instead.
  [[nodiscard]] PageId publish(PageId parent, std::span<const TokenId> tokens, PageId page);

  const CacheShape shape;
  StateCache states;  // a page's snapshot is dropped with the page

 private:
  using Tree = std::map<std::pair<PageId, std::vector<TokenId>>, PageId>;

  struct Page {
    int users = 0;
    std::optional<Tree::iterator> in_tree;
    std::list<PageId>::iterator in_unused;  // valid if it is in the tree and has no users
  };

  std::vector<Page> pages_;
  Tree tree_;
  std::vector<PageId> empty_;
  std::list<PageId> unused_;  // oldest first
};

}  // namespace corral::engine
