// One request's progress: a trunk that is computed once, then a branch for each candidate.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "inference/engine/backend.h"
#include "inference/engine/page_cache.h"

namespace corral::engine {

// A step being filled, with the rows that it has and may have.
struct StepPlan {
  Step step;
  int rows = 0;
  int max_rows = 0;
};

// One request's sequences, which share the pages of their common prefix. A group takes every page
// that it can need before it starts, so it is never preempted. If the cache cannot hold all its
// branches at once, they take turns.
//
// With recurrent layers the trunk and each running branch also have a state, and a branch starts
// from the trunk's. Cached pages then save work only as far as one that has a snapshot of the
// state.
class SequenceGroup {
 public:
  // `request.stop_token_ids` has every id that ends a candidate, and `request.seed` is set.
  SequenceGroup(GenerateRequest request, TokenCallback on_token, CacheShape shape);
  SequenceGroup(const std::vector<std::vector<TokenId>>& sequences, CacheShape shape);

  // The trunk's pages and one branch's.
  [[nodiscard]] int least_pages() const { return trunk_pages() + branch_pages_; }
  [[nodiscard]] bool is_decoding() const { return !is_scoring() && trunk_is_done(); }
  [[nodiscard]] bool is_finished() const;

  // Takes the group's pages, or none if there are too few now.
  [[nodiscard]] bool admit(PageCache& cache);
  // Adds as much work as the plan has room for. The group must not move until `absorb`.
  void plan(StepPlan& plan, PageCache& cache);
  // Takes the group's part of the step's results, and reports its tokens.
  void absorb(std::span<ReadoutResult> results, PageCache& cache);
  void release(PageCache& cache);

  Outcome outcome;

 private:
  struct Branch {
    std::vector<TokenId> tokens;  // those after the trunk
    int computed = 0;
    int planned = 0;
    std::vector<PageId> pages;  // the trunk's full ones, then its own; empty until its turn
    StateId state = kNoState;
    std::uint64_t random_state = 0;
    bool finished = false;
  };

  [[nodiscard]] bool is_scoring() const { return !on_token_; }
  [[nodiscard]] bool is_recurrent() const { return shape_.states > 0; }
  [[nodiscard]] int trunk_size() const { return static_cast<int>(trunk_.size()); }
  [[nodiscard]] bool trunk_is_done() const { return computed_ == trunk_size(); }
  [[nodiscard]] int trunk_pages() const { return shape_.pages_for(trunk_size()); }
  [[nodiscard]] int shared_pages() const { return trunk_size() / shape_.page_tokens; }
  [[nodiscard]] PageId last_published() const;
  [[nodiscard]] std::span<const TokenId> page_tokens(int page) const;
  [[nodiscard]] int next_snapshot() const;

  void size_branches(int longest_tokens);
  void adopt_cached_pages(PageCache& cache);
  void move_to_state(StateId state, StateCache& states);
  void absorb_trunk(PageCache& cache);
  void plan_trunk(StepPlan& plan);
  void plan_branches(StepPlan& plan);
  bool start(Branch& branch, Step& step);
  Draw draw_for(Branch& branch) const;
  void accept(int candidate, Sample sample);
  void finish(Branch& branch);
  void release_spares(PageCache& cache, int branches_to_keep);

  CacheShape shape_;
  GenerateRequest request_;  // less its prompt, which is the trunk
  TokenCallback on_token_;

  std::vector<TokenId> trunk_;
  std::vector<TokenId> prompt_ids_;  // for each Draw; empty with no repetition penalty
  std::vector<PageId> pages_;        // the trunk's
  int published_ = 0;                // how many of them are in the cache's tree
  int computed_ = 0;
  int planned_ = 0;
  StateId state_ = kNoState;      // after the computed tokens: a snapshot, or own_state_
  StateId own_state_ = kNoState;  // which the trunk's next tokens write
  int fork_ = 0;  // the tokens that the trunk shared with cached prompts at its start

  std::vector<Branch> branches_;
  int branch_pages_ = 0;             // what each needs of its own
  std::vector<PageId> spare_pages_;  // for branches that have not started
  std::vector<StateId> spare_states_;
  std::size_t first_readout_ = 0;
};

}  // namespace corral::engine
