#include "app/web/board.h"
#include "arena/imports/importer.h"

namespace corral::web {

net::Task<Json> imports_page(const Visit& visit, store::Database& database) {
  visit.require(Role::kAdmin, "import votes");
  Json data{{"title", "Import votes"}, {"imports", Json::array()}, {"candidates", Json::array()}};
  Json all = co_await database.scan(arena::import_reports);
  const Paging paging(visit, all.size());
  for (std::size_t i = paging.first; i < paging.end; ++i)
    data["imports"].push_back(std::move(all[i]));
  data["paging"] = paging.json();
  const auto roster = co_await visit.insights.roster();
  for (const Submission& submission : roster->submissions) {
    if (!submission.is_classifier()) data["candidates"].push_back(visit.mention(submission));
  }
  co_return data;
}

}  // namespace corral::web
