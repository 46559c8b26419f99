#include "inference/engine/page_cache.h"

#include <cassert>

namespace corral::engine {

PageCache::PageCache(CacheShape cache_shape)
    : shape(cache_shape), states(cache_shape.states), pages_(cache_shape.pages) {
  for (PageId page = shape.pages - 1; page >= 0; --page) empty_.push_back(page);
}

int PageCache::available() const { return static_cast<int>(empty_.size() + unused_.size()); }

PageId PageCache::allocate() {
  assert(available() > 0);
  if (empty_.empty()) {
    empty_.push_back(unused_.front());
    unused_.pop_front();
    tree_.erase(*pages_[empty_.back()].in_tree);
    states.forget(empty_.back());
  }
  const PageId page = empty_.back();
  empty_.pop_back();
  pages_[page] = {.users = 1};
  return page;
}

void PageCache::release(PageId page) {
  Page& state = pages_[page];
  assert(state.users > 0);
  if (--state.users > 0) return;
  if (state.in_tree) {
    state.in_unused = unused_.insert(unused_.end(), page);
  } else {
    empty_.push_back(page);
  }
}

std::optional<PageId> PageCache::find(PageId parent, std::span<const TokenId> tokens) {
  const auto found = tree_.find({parent, {tokens.begin(), tokens.end()}});
  if (found == tree_.end()) return std::nullopt;
  Page& state = pages_[found->second];
  if (state.users++ == 0) unused_.erase(state.in_unused);
  return found->second;
}

PageId PageCache::publish(PageId parent, std::span<const TokenId> tokens, PageId page) {
  if (const auto twin = find(parent, tokens)) {
    release(page);
    return *twin;
  }
  pages_[page].in_tree = tree_.insert({{parent, {tokens.begin(), tokens.end()}}, page}).first;
  return page;
}

}  // namespace corral::engine
