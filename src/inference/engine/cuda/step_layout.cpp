#include "inference/engine/cuda/step_layout.h"

#include <algorithm>
#include <functional>

namespace corral::engine::cuda {
namespace {

int first_page_seen(const AttentionPattern& pattern, int position) {
  return AttentionSpec{.window = pattern.window}.first_seen(position) / kPageTokens;
}

// Covers the rows from `first_row` on with copies of `task`. In part 0 they are one segment's, and
// each copy is cut down to the keys that its queries see.
void add_tasks(StepLayout& layout, int first_row, const AttentionPattern& pattern,
               const AttentionTask& task) {
  const int end_query = static_cast<int>(layout.rows.size()) * pattern.group_size;
  for (int query = first_row * pattern.group_size; query < end_query; query += kTaskQueries) {
    AttentionTask& added = layout.tasks.emplace_back(task);
    added.first_query = query;
    added.queries = std::min(kTaskQueries, end_query - query);
    if (task.part > 0) continue;
    const Row& first = layout.rows[query / pattern.group_size];
    const Row& last = layout.rows[(query + added.queries - 1) / pattern.group_size];
    added.first_key =
        std::max(task.first_key, first_page_seen(pattern, first.position) * kPageTokens);
    added.end_key = last.position + 1;
  }
}

int hidden_pages_of(const PrefixGroup& group, const AttentionPattern& pattern) {
  int pages = group.shared_pages;
  for (const Segment& segment : group.segments) {
    pages = std::min(pages, first_page_seen(pattern, segment.position));
  }
  return pages;
}

// Few rows would leave most of the GPU idle, so their prefixes are split among more warps.
int parts_of_a_prefix(const Step& step) {
  constexpr int kMostSplits = 8;
  int sharing_rows = 0;
  for (const PrefixGroup& group : step.groups) {
    if (group.shared_pages == 0) continue;
    for (const Segment& segment : group.segments) {
      sharing_rows += static_cast<int>(segment.tokens.size());
    }
  }
  return std::clamp(kStepTokens / 2 / std::max(sharing_rows, 1), 1, kMostSplits);
}

}  // namespace

StepLayout lay_out(const Step& step, const AttentionPattern& pattern) {
  const int splits = parts_of_a_prefix(step);
  StepLayout layout;
  int parts = 0;
  for (const PrefixGroup& group : step.groups) {
    const auto group_row = static_cast<int>(layout.rows.size());
    const auto group_table = static_cast<int>(layout.pages.size());
    const int hidden_pages = hidden_pages_of(group, pattern);
    const int seen_pages = group.shared_pages - hidden_pages;
    const int shared_parts = std::min(seen_pages, splits);
    for (const Segment& segment : group.segments) {
      const auto first_row = static_cast<int>(layout.rows.size());
      int position = segment.position;
      for (const TokenId token : segment.tokens) {
        const PageId page = segment.pages[position / kPageTokens];
        layout.rows.push_back({token, position++, page, parts, 1 + shared_parts});
        parts += layout.rows.back().parts;
      }
      add_tasks(layout, first_row, pattern,
                {.page_table = static_cast<int>(layout.pages.size()),
                 .first_key = group.shared_pages * kPageTokens});
      layout.pages.insert(layout.pages.end(), segment.pages.begin(), segment.pages.end());
    }
    const auto start_of = [&](int part) {
      return (hidden_pages + seen_pages * part / shared_parts) * kPageTokens;
    };
    for (int part = 0; part < shared_parts; ++part) {
      add_tasks(layout, group_row, pattern,
                {.page_table = group_table,
                 .first_key = start_of(part),
                 .end_key = start_of(part + 1),
                 .part = 1 + part});
    }
  }
  // The longest start first, so that none runs alone at the end.
  std::ranges::stable_sort(layout.tasks, std::greater(),
                           [](const AttentionTask& task) { return task.end_key - task.first_key; });
  layout.tasks.resize(round_up(static_cast<int>(layout.tasks.size()), kTaskMultiple));
  return layout;
}

}  // namespace corral::engine::cuda
