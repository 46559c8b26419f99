#include "app/api/import_routes.h"

#include <boost/scope/scope_exit.hpp>

#include "app/formats/history_file.h"
#include "base/fields.h"
#include "base/hash.h"
#include "base/text.h"

namespace corral::api {
namespace {

net::Task<net::Response> upload_part(const net::Request& request, const Access& access,
                                     const Uploads& uploads) {
  constexpr std::size_t kMaxFileNameBytes = 200;
  co_await access.require(request, Role::kAdmin);
  co_return co_await net::blocking([&] {
    const Json body = request.json();
    Fields fields(body, "the request", Fields::Names::kBare);
    std::string id = fields.text("upload_id", "");
    const std::string file_name = fields.text("file_name", "");
    const std::uint64_t offset = fields.integer("offset", 0, INT64_MAX).value_or(0);
    fields.require(fields.has("data"), "data", "a part of the file, in base64");
    const std::string bytes = from_base64(fields.text("data", ""));
    fields.refuse_unknown();
    if (id.empty()) id = uploads.begin(std::string(utf8_prefix(file_name, kMaxFileNameBytes)));
    uploads.append(id, offset, bytes);
    return net::json_response({{"upload_id", id}, {"bytes", offset + bytes.size()}});
  });
}

arena::ImportOptions import_options(const net::Request& request, Fields& fields) {
  arena::ImportOptions options{.is_dry_run = query_flag(request, "dryrun")};
  const Json& matches = fields.take("matches");
  fields.require(matches.is_null() || matches.is_object(), "matches", "an object of ids by name");
  for (const auto& item : matches.items()) {
    options.matches[item.key()] = optional_string(matches, item.key()).value_or("");
  }
  if (const std::string repeats = fields.text("repeats", ""); !repeats.empty()) {
    options.repeats = named<arena::Repeats>(repeats);
    fields.require(options.repeats.has_value(), "repeats", "skip or add");
  }
  fields.refuse_unknown();
  return options;
}

net::Task<net::Response> import_votes(const net::Request& request, const Access& access,
                                      const Vault& vault, const Uploads& uploads,
                                      arena::Importer& importer) {
  const Principal admin = co_await access.require(request, Role::kAdmin);
  const Json body = request.json();
  Fields fields(body, "the request", Fields::Names::kBare);
  const std::string upload_id = fields.text("upload_id", "");
  arena::ImportOptions options;
  arena::VoteHistory history = co_await net::blocking([&] {
    const boost::scope::scope_exit on_exit([&] { uploads.discard(upload_id); });
    options = import_options(request, fields);
    return formats::read_vote_history(uploads.file(upload_id), vault);
  });
  Json report = co_await importer.import(std::move(history), options, admin);
  report["dryrun"] = options.is_dry_run;
  co_return net::json_response(report);
}

net::Task<net::Response> list_imports(const net::Request& request, const Access& access,
                                      store::Database& database) {
  co_await access.require(request, Role::kAdmin);
  Json reply;
  reply["imports"] = co_await database.scan(arena::import_reports);
  co_return net::json_response(reply);
}

net::Task<net::Response> undo_import(const net::Request& request, const Access& access,
                                     arena::Importer& importer) {
  co_await access.require(request, Role::kAdmin);
  const auto id = parse_number<std::int64_t>(request.params.at("id"));
  if (!id) throw not_found("An import's id is a number; `corral import list` shows them.");
  co_await importer.undo(*id);
  co_return net::json_response({{"import_id", *id}, {"undone", true}});
}

}  // namespace

void add_import_routes(net::Router& router, const Access& access, const Vault& vault,
                       store::Database& database, const Uploads& uploads,
                       arena::Importer& importer) {
  router.add("POST", "/uploads", bound(upload_part, access, uploads));
  router.add("POST", "/imports", bound(import_votes, access, vault, uploads, importer));
  router.add("GET", "/imports", bound(list_imports, access, database));
  router.add("POST", "/imports/{id}/undo", bound(undo_import, access, importer));
}

}  // namespace corral::api
