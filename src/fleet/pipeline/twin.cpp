#include "fleet/pipeline/twin.h"

#include <algorithm>
#include <ranges>

#include "domain/format.h"
#include "domain/secrets.h"
#include "fleet/artifacts/download.h"
#include "store/submissions.h"

namespace corral::pipeline {
namespace {

Json settings_of(const Submission& submission, const Vault& vault) {
  const Spec& spec = submission.spec;
  Json settings = {spec.model_repo,
                   spec.params,
                   spec.params.defaulted,
                   stored_format_json(spec.formatter),
                   submission.reward,
                   submission.platform(),
                   spec.price};
  if (const Weights* weights = submission.weights()) settings.push_back(weights->quantization);
  if (const Remote* remote = submission.remote()) {
    const Endpoint& endpoint = remote->endpoint;
    settings.push_back({endpoint.url, endpoint.model, endpoint.api, endpoint.extra_body,
                        Secrets::open(vault, submission.sealed_secrets).endpoint_key});
  }
  return settings;
}

Source source_of(const Submission& submission) {
  return submission.files() != nullptr ? submission.files()->source : Source();
}

void hash_folders(Source& source) {
  for (SourceFile& file : source.files) {
    if (!file.hash.empty()) continue;
    file.hash = artifacts::source_hash(fs::path(source.location) / file.name, file.name);
  }
  for (Source& base : source.base) hash_folders(base);
}

}  // namespace

net::Task<std::optional<std::string>> find_twin(store::Database& database, const Vault& vault,
                                                Submission wanted) {
  const std::vector<Submission> alike = co_await database.read([&](store::Sql& sql) {
    std::vector<Submission> found = store::unfinished_submissions(sql);
    std::erase_if(found, [&](const Submission& one) {
      return one.owner != wanted.owner || !one.is_available() ||
             settings_of(one, vault) != settings_of(wanted, vault);
    });
    return found;
  });
  if (alike.empty()) co_return std::nullopt;
  Source source = source_of(wanted);
  co_await net::blocking([&] { hash_folders(source); });
  for (const Submission& one : std::views::reverse(alike)) {
    if (Json(source_of(one)) == Json(source)) co_return one.id;
  }
  co_return std::nullopt;
}

}  // namespace corral::pipeline
