#include "fleet/jobs/jobs.h"

#include <algorithm>
#include <map>

#include "base/clock.h"
#include "base/text.h"
#include "fleet/artifacts/download.h"
#include "fleet/artifacts/fence.h"
#include "fleet/artifacts/folder_store.h"
#include "fleet/artifacts/origin.h"
#include "fleet/artifacts/transfer.h"
#include "fleet/jobs/request.h"
#include "inference/checkpoint/quantize.h"
#include "inference/checkpoint/served_adapter.h"
#include "inference/tokenizer/tokenizer.h"

namespace corral::jobs {
namespace {

void emit(std::ostream& out, const Json& event) { out << dump_json(event) << '\n' << std::flush; }

// The server loads this tokenizer later, so a bad one must fail here.
void check_tokenizer(const fs::path& folder) {
  const tokenizer::Tokenizer tokenizer(folder);
  if (tokenizer.encode("Héllo, wörld! 123", tokenizer::Specials::kWithout).empty()) {
    throw invalid("tokenizer.json gives no tokens for ordinary text.");
  }
}

std::string unchanged_hash(const fs::path& path, const SourceFile& file) {
  std::string hash = artifacts::source_hash(path, file.name);
  if (!file.hash.empty() && file.hash != hash) {
    throw invalid(file.name + " has changed since it was submitted; submit the folder anew.");
  }
  return hash;
}

net::Task<> check_on_hub(artifacts::Hub& hub, const Source& part) {
  const RepoName name{part.location, part.commit};
  const Source listed = co_await hub.list(name);
  for (const SourceFile& file : part.files) {
    const auto found = std::ranges::find(listed.files, file.name, &SourceFile::name);
    if (found == listed.files.end() || found->hash != file.hash)
      throw invalid(concat("The Hub no longer has the same ", file.name, " in ", name.repo, "."));
  }
  co_await hub.prove_access(part, *std::ranges::max_element(part.files, {}, &SourceFile::bytes));
}

class Job {
 public:
  Job(const Request& request, std::ostream& out)
      : request_(request),
        out_(out),
        source_(request.source),
        store_(request.store),
        id_(request.artifact_id) {
    if (request.allowed_folders) fence_.emplace(*request.allowed_folders, store_.root());
  }

  Json run() {
    if (request_.kind == Kind::kHash) return hash();
    if (request_.kind == Kind::kCheck) return check();
    try {
      write_artifact(request_.kind);
      return Json::object();
    } catch (const std::exception& error) {
      if (!is_disk_full(error)) throw;
      // The database may be on this disk, and without room it could not even record the failure.
      store_.discard_work(id_);
      if (!store_.has(id_)) fs::remove_all(store_.path(id_));
      throw unavailable("The server's disk is full.");
    }
  }

 private:
  void write_artifact(Kind kind) {
    if (kind == Kind::kPull) return pull();
    if (request_.recipe == artifacts::kAsAdapter) {
      std::erase_if(source_.base.at(0).files,
                    [](const SourceFile& file) { return file.name.ends_with(".safetensors"); });
    }
    // Or a damaged copy would be uploaded.
    if (kind == Kind::kFetch) artifacts::discard_damage(store_.path(id_), artifacts::Part::kWhole);
    const bool is_made = store_.has(id_);  // though it may not have reached the bucket
    const bool does_all = kind == Kind::kPrepare;
    if (does_all) log("Fetching, quantizing and storing in one job.");
    if (!is_made && (does_all || kind == Kind::kFetch)) fetch();
    if (!is_made && (does_all || kind == Kind::kQuantize)) quantize();
    if (does_all || kind == Kind::kStore) store();
  }

  void pull() {
    if (!store_.needs_pull(id_, artifacts::Part::kWhole, request_.s3.has_value())) return;
    with_bucket([&](artifacts::Bucket& bucket) {
      return artifacts::pull_artifact(bucket, id_, store_.path(id_), artifacts::Part::kWhole);
    });
  }

  void log(const std::string& entry) { emit(out_, {{"log", entry}}); }

  void progress(std::uint64_t done, std::uint64_t total, const std::string& detail) {
    if (since_progress_.seconds() < request_.progress_every_s) return;
    since_progress_ = {};
    const double share = total == 0 ? 1 : static_cast<double>(done) / static_cast<double>(total);
    emit(out_, {{"progress", share}, {"detail", detail}});
  }

  [[nodiscard]] fs::path folder_of(const Source& part) const {
    const fs::path folder = part.is_folder() ? store_.links_path(id_) : store_.download_path(id_);
    return &part == &source_ ? folder : folder / "base";
  }

  // Whoever can write in the folder can change it at any moment. So each file is opened once, and
  // what was opened is checked, and read.
  fs::path pinned(const Source& part, const SourceFile& file) {
    const fs::path path = fs::path(part.location) / file.name;
    if (!opened_.contains(path)) {
      if (fence_ && fs::is_symlink(path)) fence_->check(path);
      if (!fs::is_regular_file(path)) {
        throw invalid(file.name + " is no longer in the model's folder.");
      }
      opened_.try_emplace(path, path, File::Mode::kRead);
    }
    fs::path held = artifacts::pinned_path(opened_.at(path));
    if (fence_) fence_->check(held);
    return held;
  }

  // Only these files are in the artifact's id, so nothing else in the folder may be read. Others
  // share the artifact, so a developer's files are copied out of their reach, and hashed there.
  void gather_folders() {
    fs::remove_all(store_.links_path(id_));
    for (const Source* part : source_.parts()) {
      if (!part->is_folder()) continue;
      fs::create_directories(folder_of(*part));
      for (const SourceFile& file : part->files) {
        const fs::path gathered = folder_of(*part) / file.name;
        if (fence_) {
          fs::copy_file(pinned(*part, file), gathered);
          unchanged_hash(gathered, file);
        } else {
          fs::create_symlink(pinned(*part, file), gathered);
        }
      }
    }
  }

  Json hash() {
    hash_if_folder(source_);
    for (Source& base : source_.base) hash_if_folder(base);
    return source_;
  }

  Json check() {
    constexpr double kLongestWaitS = 30;
    for (const Source* part : source_.parts()) {
      if (part->is_folder() || part->files.empty()) continue;
      net::run([&](net::Executor executor) -> net::Task<> {
        net::Client client(executor);
        artifacts::Hub hub(client, request_.hub);
        if (!co_await net::finishes_within(kLongestWaitS, check_on_hub(hub, *part)))
          throw unavailable(concat("The Hub gave no answer within ", kLongestWaitS, " s."));
      });
    }
    return hash();
  }

  void hash_if_folder(Source& part) {
    if (!part.is_folder()) return;
    std::uint64_t done = 0;
    for (SourceFile& file : part.files) {
      progress(done, part.bytes(), file.name);
      file.hash = unchanged_hash(pinned(part, file), file);
      done += file.bytes;
    }
    log(concat("Hashed ", part.files.size(), " files, ", human_bytes(done), "."));
  }

  net::Task<> download(net::Executor executor, const Source& part) {
    constexpr double kMaxRateLimitWaitS = 600;
    artifacts::HubOptions options = request_.hub;
    options.max_wait_s = kMaxRateLimitWaitS;
    net::Client client(executor);
    artifacts::Hub hub(client, options);
    const std::uint64_t total = part.bytes();
    const auto on_progress = [&](std::uint64_t done, const SourceFile&) {
      progress(done, total, human_bytes(done) + " of " + human_bytes(total));
    };
    const artifacts::Download got =
        co_await artifacts::download(hub, part, folder_of(part), request_.hub_cache, on_progress);
    std::string entry = concat("Verified ", part.files.size(), " files: downloaded ",
                               human_bytes(got.transferred_bytes));
    if (got.resumed_bytes > 0) entry += ", kept " + human_bytes(got.resumed_bytes) + " from before";
    if (got.cached_bytes > 0) entry += ", found " + human_bytes(got.cached_bytes) + " in the cache";
    log(entry + ".");
  }

  void fetch() {
    for (const Source* part : source_.parts()) {
      if (part->is_folder()) continue;
      net::run([&](net::Executor executor) { return download(std::move(executor), *part); });
    }
  }

  // A link where it can be: a download is deleted once the artifact is stored.
  void copy_source(const fs::path& to) const {
    for (const Source* part : source_.parts()) {
      for (const SourceFile& file : part->files) {
        const fs::path from = folder_of(*part) / file.name;
        std::error_code not_linked;
        if (!part->is_folder())
          fs::create_hard_link(fs::canonical(from), to / file.name, not_linked);
        if (!fs::exists(to / file.name)) fs::copy_file(from, to / file.name);
      }
    }
  }

  void quantize() {
    const std::string& quantization = request_.recipe;
    const bool is_copied = quantization.empty() || quantization == artifacts::kAsPublished;
    const fs::path from = folder_of(*source_.parts().back());
    const fs::path adapter = source_.base.empty() || is_copied ? fs::path() : folder_of(source_);
    const fs::path to = store_.output_path(id_);
    gather_folders();
    check_tokenizer(fs::exists(adapter / "tokenizer.json") && !adapter.empty() ? adapter : from);

    fs::remove(facts_path());
    fs::remove_all(to);
    fs::create_directories(to);
    Json facts = Json::object();
    if (is_copied) {
      copy_source(to);
    } else if (quantization == artifacts::kAsAdapter) {
      checkpoint::copy_adapter(from, adapter, to);
    } else {
      const checkpoint::QuantizeReport report = checkpoint::quantize(
          from, to, checkpoint::parse_quantization(quantization),
          [&](std::uint64_t done, std::uint64_t total) { progress(done, total, quantization); },
          adapter);
      log(concat("Wrote ", report.parameters, " parameters with quantization ", quantization, ": ",
                 human_bytes(report.artifact_bytes), "."));
      if (report.error) {
        log(concat("The weights changed by ", fixed(100 * report.error->overall, 2),
                   "% (root mean square), and most in ", report.error->worst_tensor, ": ",
                   fixed(100 * report.error->worst, 2), "%."));
      }
      facts = {{"parameters", report.parameters}, {"quantization", quantization}};
    }
    if (!adapter.empty()) check_tokenizer(to);  // it may mix the files of both

    write_file(facts_path(), dump_json(facts));
  }

  void store() {
    if (!store_.has(id_)) {
      const std::uint64_t bytes = store_.commit(id_, read_json(facts_path()));
      log(concat("Stored artifact ", id_, ", ", human_bytes(bytes), "."));
    }
    if (request_.s3) with_bucket([this](artifacts::Bucket& bucket) { return upload(bucket); });
  }

  net::Task<> upload(artifacts::Bucket& bucket) {
    const auto on_progress = [this](std::uint64_t done, std::uint64_t total) {
      progress(done, total, "uploaded " + human_bytes(done) + " of " + human_bytes(total));
    };
    const artifacts::Download moved =
        co_await artifacts::push_artifact(bucket, id_, store_.path(id_), on_progress);
    log(concat("Uploaded ", human_bytes(moved.transferred_bytes), " to the bucket",
               moved.resumed_bytes > 0
                   ? ", and kept " + human_bytes(moved.resumed_bytes) + " from before"
                   : "",
               "."));
  }

  void with_bucket(const std::function<net::Task<>(artifacts::Bucket&)>& work) const {
    net::run([&](net::Executor executor) -> net::Task<> {
      net::Client client(executor);
      artifacts::Bucket bucket(client, request_.s3.value());
      co_await work(bucket);
    });
  }

  // Carries what quantizing found to the manifest.
  [[nodiscard]] fs::path facts_path() const { return store_.output_path(id_).string() + ".json"; }

  const Request& request_;
  std::ostream& out_;
  Source source_;
  artifacts::FolderStore store_;
  std::string id_;
  std::optional<artifacts::Fence> fence_;  // for a developer's submission
  std::map<fs::path, File> opened_;
  Stopwatch since_progress_;
};

}  // namespace

bool run_job(std::string_view request, std::ostream& out) {
  try {
    const Request parsed = parse_json(request, "The job");
    const Json result = Job(parsed, out).run();
    emit(out, {{"result", result}});
    return true;
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    const bool may_pass = ours != nullptr && ours->kind() == ErrorKind::kUnavailable;
    emit(out, {{"error", error.what()}, {"may_pass", may_pass}});
    return false;
  }
}

}  // namespace corral::jobs
