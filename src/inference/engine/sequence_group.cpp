#include "inference/engine/sequence_group.h"

#include <algorithm>
#include <utility>

namespace corral::engine {
namespace {

// A chat's next prompt repeats this one but for its last few tokens, which open the model's turn.
constexpr int kUnrepeatedTokens = 16;

// SplitMix64. Unlike the standard distributions, it gives the same numbers with every compiler.
std::uint64_t next_random(std::uint64_t& state) {
  std::uint64_t z = state += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// Leaves each sequence a token of its own, at which it is read.
std::ptrdiff_t common_start(const std::vector<std::vector<TokenId>>& sequences) {
  std::ptrdiff_t length = std::ssize(sequences.front());
  for (const auto& sequence : sequences) {
    const auto differs = std::ranges::mismatch(sequence, sequences.front()).in1;
    length = std::min({length, differs - sequence.begin(), std::ssize(sequence) - 1});
  }
  return length;
}

std::vector<TokenId> distinct_ids(std::vector<TokenId> tokens) {
  std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  return tokens;
}

}  // namespace

SequenceGroup::SequenceGroup(GenerateRequest request, TokenCallback on_token, CacheShape shape)
    : shape_(shape),
      request_(std::move(request)),
      on_token_(std::move(on_token)),
      trunk_(std::move(request_.prompt)),
      branches_(request_.n) {
  if (request_.sampling.repetition_penalty != 1) prompt_ids_ = distinct_ids(trunk_);
  for (Branch& branch : branches_) branch.random_state = next_random(*request_.seed);
  size_branches(request_.max_tokens - 1);  // the last token is never fed back
}

SequenceGroup::SequenceGroup(const std::vector<std::vector<TokenId>>& sequences, CacheShape shape)
    : shape_(shape),
      trunk_(sequences.front().begin(), sequences.front().begin() + common_start(sequences)) {
  std::size_t longest = 0;
  for (const auto& sequence : sequences) {
    branches_.push_back({.tokens = {sequence.begin() + trunk_size(), sequence.end()}});
    longest = std::max(longest, branches_.back().tokens.size());
  }
  size_branches(static_cast<int>(longest));
  outcome.scores.resize(sequences.size());
}

void SequenceGroup::size_branches(int longest_tokens) {
  if (longest_tokens == 0) return;
  branch_pages_ = shape_.pages_for(trunk_size() + longest_tokens) - shared_pages();
}

bool SequenceGroup::is_finished() const {
  return std::ranges::all_of(branches_, &Branch::finished);
}

PageId SequenceGroup::last_published() const {
  return published_ == 0 ? PageCache::root_of(request_.adapter.get()) : pages_[published_ - 1];
}

std::span<const TokenId> SequenceGroup::page_tokens(int page) const {
  const std::size_t size = shape_.page_tokens;
  return std::span(trunk_).subspan(page * size, size);
}

// Snapshots are large, so they are taken only where later prompts are likely to part from this one:
// where it parted from earlier ones, and near its end. Returns a position, or 0 if none is ahead.
int SequenceGroup::next_snapshot() const {
  if (!is_recurrent()) return 0;
  const int last = (trunk_size() - kUnrepeatedTokens) / shape_.page_tokens * shape_.page_tokens;
  if (computed_ < fork_ && fork_ < last) return fork_;
  return computed_ < last ? last : 0;
}

void SequenceGroup::move_to_state(StateId state, StateCache& states) {
  const StateId before = std::exchange(state_, state);
  if (before != own_state_) states.release(before);
}

void SequenceGroup::adopt_cached_pages(PageCache& cache) {
  // The cache holds no logits, so a prompt's last token is always computed.
  const int adoptable = (trunk_size() - (is_scoring() ? 0 : 1)) / shape_.page_tokens;
  std::vector<PageId> found;
  for (int page = published_; page < adoptable; ++page) {
    const auto cached =
        cache.find(found.empty() ? last_published() : found.back(), page_tokens(page));
    if (!cached) break;
    found.push_back(*cached);
  }
  if (pages_.empty()) fork_ = static_cast<int>(found.size()) * shape_.page_tokens;
  for (; is_recurrent() && !found.empty(); found.pop_back()) {
    if (const auto snapshot = cache.states.find(found.back())) {
      move_to_state(*snapshot, cache.states);
      break;
    }
    cache.release(found.back());
  }
  for (const PageId cached : found) {
    if (published_ < std::ssize(pages_)) {
      cache.release(std::exchange(pages_[published_], cached));
    } else {
      pages_.push_back(cached);
    }
    const int known = ++published_ * shape_.page_tokens;
    outcome.cached_tokens += known - std::exchange(computed_, known);
  }
}

bool SequenceGroup::admit(PageCache& cache) {
  adopt_cached_pages(cache);
  int at_once = static_cast<int>(branches_.size());
  while (trunk_pages() + at_once * branch_pages_ > shape_.pages) --at_once;
  // The other two are the trunk's own state and the snapshot that it starts from.
  if (is_recurrent()) at_once = std::min(at_once, shape_.states - 2);
  const int spare_pages = at_once * branch_pages_;
  const int spare_states = is_recurrent() && branch_pages_ > 0 ? at_once : 0;
  if (trunk_pages() - published_ + spare_pages > cache.available() ||
      (is_recurrent() && 1 + spare_states > cache.states.available())) {
    release(cache);
    published_ = computed_ = outcome.cached_tokens = 0;
    return false;
  }
  while (std::ssize(pages_) < trunk_pages()) pages_.push_back(cache.allocate());
  while (std::ssize(spare_pages_) < spare_pages) spare_pages_.push_back(cache.allocate());
  if (is_recurrent()) own_state_ = cache.states.allocate();
  while (std::ssize(spare_states_) < spare_states) spare_states_.push_back(cache.states.allocate());
  return true;
}

void SequenceGroup::plan(StepPlan& plan, PageCache& cache) {
  first_readout_ = plan.step.readouts.size();
  adopt_cached_pages(cache);  // another group may have computed them since
  if (trunk_is_done()) {
    plan_branches(plan);
  } else {
    plan_trunk(plan);
  }
}

void SequenceGroup::plan_trunk(StepPlan& plan) {
  const int end = next_snapshot() > 0 ? next_snapshot() : trunk_size();
  planned_ = std::min(end - computed_, plan.max_rows - plan.rows);
  const Segment chunk{std::span(trunk_).subspan(computed_, planned_), computed_, pages_, state_,
                      own_state_};
  plan.step.groups.push_back({.segments = {chunk}, .adapter = request_.adapter.get()});
  plan.rows += planned_;
  if (is_scoring() || computed_ + planned_ < trunk_size()) return;
  Readout& readout = plan.step.readouts.emplace_back(Readout{.row = plan.rows - 1});
  for (Branch& branch : branches_) readout.draws.push_back(draw_for(branch));
}

void SequenceGroup::plan_branches(StepPlan& plan) {
  PrefixGroup& group = plan.step.groups.emplace_back(
      PrefixGroup{.shared_pages = shared_pages(), .adapter = request_.adapter.get()});
  for (Branch& branch : branches_) {
    if (plan.rows == plan.max_rows) return;
    if (branch.finished || (branch.pages.empty() && !start(branch, plan.step))) continue;
    const int left = static_cast<int>(branch.tokens.size()) - branch.computed;
    branch.planned = std::min(left, plan.max_rows - plan.rows);
    group.segments.push_back({std::span(branch.tokens).subspan(branch.computed, branch.planned),
                              trunk_size() + branch.computed, branch.pages,
                              branch.computed == 0 ? state_ : branch.state, branch.state});
    plan.rows += branch.planned;
    if (branch.planned < left) continue;
    Readout& readout = plan.step.readouts.emplace_back(Readout{.row = plan.rows - 1});
    if (!is_scoring()) readout.draws.push_back(draw_for(branch));
  }
}

// A branch goes on writing in the trunk's last page if that is not full, so it gets a copy.
bool SequenceGroup::start(Branch& branch, Step& step) {
  if (spare_pages_.empty()) return false;
  branch.pages.assign(pages_.begin(), pages_.begin() + shared_pages());
  branch.pages.insert(branch.pages.end(), spare_pages_.end() - branch_pages_, spare_pages_.end());
  spare_pages_.resize(spare_pages_.size() - branch_pages_);
  if (is_recurrent()) {
    branch.state = spare_states_.back();
    spare_states_.pop_back();
  }
  if (trunk_pages() > shared_pages()) {
    step.copies.push_back({pages_.back(), branch.pages[shared_pages()]});
  }
  return true;
}

Draw SequenceGroup::draw_for(Branch& branch) const {
  const double uniform = static_cast<double>(next_random(branch.random_state) >> 11) * 0x1p-53;
  return {request_.sampling, branch.tokens, uniform, prompt_ids_};
}

void SequenceGroup::absorb_trunk(PageCache& cache) {
  const int snapshot = next_snapshot();
  computed_ += std::exchange(planned_, 0);
  for (; published_ < computed_ / shape_.page_tokens; ++published_) {
    pages_[published_] =
        cache.publish(last_published(), page_tokens(published_), pages_[published_]);
  }
  move_to_state(own_state_, cache.states);
  // The state itself becomes the snapshot, and the trunk goes on in another.
  if (computed_ == snapshot && cache.states.available() > 0 &&
      cache.states.publish(last_published(), own_state_)) {
    own_state_ = cache.states.allocate();
  }
}

void SequenceGroup::absorb(std::span<ReadoutResult> results, PageCache& cache) {
  results = results.subspan(first_readout_);
  const int count = static_cast<int>(branches_.size());
  if (planned_ > 0) {
    absorb_trunk(cache);
    for (int i = 0; i < count && is_decoding(); ++i) accept(i, results.front().samples[i]);
  }
  for (int i = 0; i < count; ++i) {
    Branch& branch = branches_[i];
    if (branch.planned == 0) continue;
    branch.computed += std::exchange(branch.planned, 0);
    if (branch.computed < std::ssize(branch.tokens)) continue;
    if (is_scoring()) {
      outcome.scores[i] = std::move(results.front().raw);
      finish(branch);
    } else {
      accept(i, results.front().samples.front());
    }
    results = results.subspan(1);
  }
  const auto waiting = std::ranges::count_if(
      branches_, [](const Branch& branch) { return !branch.finished && branch.pages.empty(); });
  release_spares(cache, static_cast<int>(waiting));
}

void SequenceGroup::accept(int candidate, Sample sample) {
  Branch& branch = branches_[candidate];
  branch.tokens.push_back(sample.id);
  FinishReason reason = FinishReason::kNone;
  if (std::ranges::count(request_.stop_token_ids, sample.id) > 0) {
    reason = FinishReason::kStop;
  } else if (std::ssize(branch.tokens) == request_.max_tokens) {
    reason = FinishReason::kLength;
  }
  const bool wanted = on_token_({candidate, sample.id, sample.logprob, reason});
  if (!wanted || reason != FinishReason::kNone) finish(branch);
}

void SequenceGroup::finish(Branch& branch) {
  branch.finished = true;
  if (branch.pages.empty()) return;
  spare_pages_.insert(spare_pages_.end(), branch.pages.end() - branch_pages_, branch.pages.end());
  branch.pages.clear();
  if (is_recurrent()) spare_states_.push_back(branch.state);
}

void SequenceGroup::release_spares(PageCache& cache, int branches_to_keep) {
  const int pages_to_keep = branches_to_keep * branch_pages_;
  for (; std::ssize(spare_pages_) > pages_to_keep; spare_pages_.pop_back()) {
    cache.release(spare_pages_.back());
  }
  for (; std::ssize(spare_states_) > branches_to_keep; spare_states_.pop_back()) {
    cache.states.release(spare_states_.back());
  }
}

void SequenceGroup::release(PageCache& cache) {
  for (Branch& branch : branches_) {
    if (!branch.pages.empty()) finish(branch);
  }
  release_spares(cache, 0);
  move_to_state(kNoState, cache.states);
  cache.states.release(std::exchange(own_state_, kNoState));
  for (; !pages_.empty(); pages_.pop_back()) cache.release(pages_.back());
}

}  // namespace corral::engine
