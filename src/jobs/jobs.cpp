#include "jobs/jobs.h"

#include "artifacts/download.h"
#include "artifacts/folder_store.h"
#include "base/clock.h"
#include "base/text.h"
#include "checkpoint/quantize.h"
#include "tokenizer/tokenizer.h"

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

class Job {
 public:
  Job(const Json& request, std::ostream& out)
      : request_(request),
        out_(out),
        source_(request.at("source")),
        store_(required_string(request, "store")),
        id_(required_string(request, "artifact_id")) {}

  Json run() {
    const std::string kind = required_string(request_, "kind");
    if (kind == "hash") return hash();
    if (kind == "fetch") return fetch();
    if (kind == "quantize") return quantize();
    if (kind == "store") return store();
    throw invalid("There is no job of kind " + kind + ".");
  }

 private:
  void log(const std::string& entry) { emit(out_, {{"log", entry}}); }

  void progress(std::uint64_t done, std::uint64_t total, const std::string& detail) {
    if (since_progress_.seconds() < 0.1) return;
    since_progress_ = {};
    const double share = total == 0 ? 1 : static_cast<double>(done) / static_cast<double>(total);
    emit(out_, {{"progress", share}, {"detail", detail}});
  }

  [[nodiscard]] fs::path folder_of(const Source& part) const {
    if (part.is_folder()) return part.location;
    return &part == &source_ ? store_.download_path(id_) : store_.download_path(id_) / "base";
  }

  Json hash() {
    hash_if_folder(source_);
    for (Source& base : source_.base) hash_if_folder(base);
    return source_;
  }

  void hash_if_folder(Source& part) {
    if (!part.is_folder()) return;
    std::uint64_t done = 0;
    for (SourceFile& file : part.files) {
      progress(done, part.bytes(), file.name);
      const fs::path path = fs::path(part.location) / file.name;
      if (!fs::exists(path)) throw invalid(file.name + " is no longer in the model's folder.");
      const std::string hash = artifacts::source_hash(path);
      if (!file.hash.empty() && file.hash != hash) {
        throw invalid(file.name + " has changed since it was submitted; submit the folder anew.");
      }
      file.hash = hash;
      done += file.bytes;
    }
    log(concat("Hashed ", part.files.size(), " files, ", human_bytes(done), "."));
  }

  net::Task<> download(net::Executor executor, const Source& part) {
    constexpr double kMaxRateLimitWaitS = 600;
    const Json& options = request_.at("hub");
    net::Client client(executor);
    artifacts::Hub hub(client, {options.at("endpoint"), options.at("token"),
                                options.at("stall_timeout_s"), kMaxRateLimitWaitS});
    const std::uint64_t total = part.bytes();
    const auto on_progress = [&](std::uint64_t done, const SourceFile&) {
      progress(done, total, human_bytes(done) + " of " + human_bytes(total));
    };
    const artifacts::Download got = co_await artifacts::download(
        hub, part, folder_of(part), required_string(options, "cache"), on_progress);
    std::string entry = concat("Verified ", part.files.size(), " files: downloaded ",
                               human_bytes(got.transferred_bytes));
    if (got.resumed_bytes > 0) entry += ", kept " + human_bytes(got.resumed_bytes) + " from before";
    if (got.cached_bytes > 0) entry += ", found " + human_bytes(got.cached_bytes) + " in the cache";
    log(entry + ".");
  }

  Json fetch() {
    for (const Source* part : source_.parts()) {
      if (part->is_folder()) continue;
      net::run([&](net::Executor executor) { return download(std::move(executor), *part); });
    }
    return Json::object();
  }

  Json quantize() {
    const fs::path from = folder_of(*source_.parts().back());
    const fs::path adapter = source_.base.empty() ? fs::path() : folder_of(source_);
    const fs::path to = store_.output_path(id_);
    check_tokenizer(fs::exists(adapter / "tokenizer.json") && !adapter.empty() ? adapter : from);

    fs::remove(facts_path());
    fs::remove_all(to);
    fs::create_directories(to);
    Json facts = Json::object();
    const std::string quantization = required_string(request_, "quantization");
    if (quantization.empty()) {
      for (const SourceFile& file : source_.files) fs::copy_file(from / file.name, to / file.name);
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
    return facts;
  }

  Json store() {
    const std::uint64_t bytes = store_.commit(id_, read_json(facts_path()));
    log(concat("Stored artifact ", id_, ", ", human_bytes(bytes), "."));
    return Json::object();
  }

  // Carries what quantizing found to the manifest.
  [[nodiscard]] fs::path facts_path() const { return store_.output_path(id_).string() + ".json"; }

  const Json& request_;
  std::ostream& out_;
  Source source_;
  artifacts::FolderStore store_;
  std::string id_;
  Stopwatch since_progress_;
};

}  // namespace

void run_job(std::string_view request, std::ostream& out) {
  try {
    const Json parsed = parse_json(request, "The job");
    const Json result = Job(parsed, out).run();
    emit(out, {{"result", result}});
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    const bool may_pass = ours != nullptr && ours->kind() == ErrorKind::kUnavailable;
    emit(out, {{"error", error.what()}, {"may_pass", may_pass}});
  }
}

}  // namespace corral::jobs
