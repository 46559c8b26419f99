#include "app/api/uploads.h"

#include <chrono>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace corral::api {
namespace {

constexpr std::size_t kUploadIdBytes = 16;
constexpr std::chrono::minutes kUploadIdleLimit{10};

bool is_upload_id(const std::string& id) {
  return id.size() == 2 * kUploadIdBytes && id.find_first_not_of("0123456789abcdef") == id.npos;
}

}  // namespace

Uploads::Uploads(const net::Executor& executor, fs::path folder)
    : folder_(std::move(folder)), sweeps_(executor) {
  fs::remove_all(folder_);
}

net::Task<> Uploads::run() {
  constexpr double kSweepIntervalS = 60;
  return sweeps_.run(kSweepIntervalS, "Deleting old uploads",
                     [this] { return net::run_blocking([this] { discard_idle(); }); });
}

std::string Uploads::begin(const std::string& file_name) const {
  std::string name = fs::path(printable_line(file_name)).filename();
  if (name.find_first_not_of('.') == name.npos) name = "upload";
  std::string id = random_hex(kUploadIdBytes);
  fs::create_directories(folder_ / id);
  write_file(folder_ / id / name, "");
  return id;
}

void Uploads::append(const std::string& id, std::uint64_t offset, std::string_view bytes) const {
  File upload(file(id), File::Mode::kAppend);
  if (!upload.try_lock() || upload.size() != offset) {
    throw conflict(concat("The upload has ", upload.size(),
                          " bytes, so its next part must have that offset."));
  }
  try {
    upload.write(bytes);
  } catch (const Error&) {
    discard(id);  // it may be what has filled the disk
    throw;
  }
}

fs::path Uploads::file(const std::string& id) const {
  std::error_code missing;
  if (is_upload_id(id)) {
    const fs::directory_iterator first(folder_ / id, missing);
    if (first != fs::directory_iterator()) return first->path();
  }
  throw not_found(
      "This server has no such upload. It lasts until it is read, or for ten idle minutes; "
      "if there are several servers, send the whole import to one of them.");
}

void Uploads::discard(const std::string& id) const {
  std::error_code ignored;
  if (is_upload_id(id)) fs::remove_all(folder_ / id, ignored);
}

void Uploads::discard_idle() const {
  std::error_code gone;  // each may be read and discarded meanwhile
  for (const fs::directory_entry& upload : fs::directory_iterator(folder_, gone)) {
    for (const fs::directory_entry& part : fs::directory_iterator(upload, gone)) {
      if (part.last_write_time(gone) < fs::file_time_type::clock::now() - kUploadIdleLimit) {
        discard(upload.path().filename());
      }
    }
  }
}

}  // namespace corral::api
