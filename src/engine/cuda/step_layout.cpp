#include "engine/cuda/step_layout.h"

#include <algorithm>

namespace corral::engine::cuda {
namespace {

// Covers the rows from `first_row` on with copies of `task`, each ending at its last query's key if
// that comes before `task.end_key`.
void add_tasks(StepLayout& layout, int first_row, int group_size, const AttentionTask& task) {
  const int end_query = static_cast<int>(layout.rows.size()) * group_size;
  for (int query = first_row * group_size; query < end_query; query += kTaskQueries) {
    AttentionTask& added = layout.tasks.emplace_back(task);
    added.first_query = query;
    added.queries = std::min(kTaskQueries, end_query - query);
    const Row& last = layout.rows[(query + added.queries - 1) / group_size];
    added.end_key = std::min(task.end_key, last.position + 1);
  }
}

}  // namespace

StepLayout lay_out(const Step& step, const Architecture& model) {
  const int group_size = model.heads / model.kv_heads;
  StepLayout layout;
  for (const PrefixGroup& group : step.groups) {
    const auto group_row = static_cast<int>(layout.rows.size());
    const auto group_table = static_cast<int>(layout.pages.size());
    const int shared_parts = std::min(group.shared_pages, kSharedParts);
    for (const Segment& segment : group.segments) {
      const auto first_row = static_cast<int>(layout.rows.size());
      int position = segment.position;
      for (const TokenId token : segment.tokens) {
        const PageId page = segment.pages[position / kPageTokens];
        layout.rows.push_back({token, position++, page, 1 + shared_parts});
      }
      add_tasks(layout, first_row, group_size,
                {.page_table = static_cast<int>(layout.pages.size()),
                 .first_key = group.shared_pages * kPageTokens,
                 .end_key = position});
      layout.pages.insert(layout.pages.end(), segment.pages.begin(), segment.pages.end());
    }
    const auto start_of = [&](int part) {
      return group.shared_pages * part / shared_parts * kPageTokens;
    };
    for (int part = 0; part < shared_parts; ++part) {
      add_tasks(layout, group_row, group_size,
                {.page_table = group_table,
                 .first_key = start_of(part),
                 .end_key = start_of(part + 1),
                 .part = 1 + part});
    }
  }
  return layout;
}

}  // namespace corral::engine::cuda
