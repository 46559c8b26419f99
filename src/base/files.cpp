#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace corral {
namespace {

struct DiskFull : Error {
  using Error::Error;
};

bool means_no_room(int code) { return code == ENOSPC || code == EDQUOT; }

[[noreturn]] void throw_errno(const std::string& action, const fs::path& path) {
  const int code = errno;
  const bool bad_path = code == ENOENT || code == EISDIR || code == ENOTDIR || code == EACCES;
  const std::string message = concat("Cannot ", action, " ", path.string(), ": ",
                                     std::generic_category().message(code), ".");
  if (means_no_room(code)) throw DiskFull(ErrorKind::kUnavailable, message);
  throw Error(bad_path ? ErrorKind::kInvalid : ErrorKind::kInternal, message);
}

int open_flags(File::Mode mode) {
  if (mode == File::Mode::kRead) return O_RDONLY;
  return O_RDWR | O_CREAT | (mode == File::Mode::kAppend ? O_APPEND : O_TRUNC);
}

}  // namespace

File::File(fs::path path, Mode mode, fs::perms permissions)
    : path_(std::move(path)),
      descriptor_(
          ::open(path_.c_str(), open_flags(mode) | O_CLOEXEC, static_cast<mode_t>(permissions))) {
  if (descriptor_ < 0) throw_errno(mode == Mode::kRead ? "read" : "write", path_);
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) throw_errno("read", path_);
  return status.st_size;
}

void File::read_at(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("read", path_);
    if (count == 0) throw invalid(path_.filename().string() + " is truncated.");
    out = out.subspan(count);
    offset += count;
  }
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("write", path_);
    bytes.remove_prefix(count);
  }
}

void File::truncate(std::uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw_errno("write", path_);
}

void File::sync() {
  if (::fsync(descriptor_) != 0) throw_errno("sync", path_);
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw_errno("lock", path_);
  return false;
}

std::string read_file(const fs::path& path, std::uint64_t max_bytes) {
  const File file(path, File::Mode::kRead);
  std::string contents;
  contents.reserve(std::min(file.size(), max_bytes));
  std::array<char, 65536> chunk{};
  while (true) {
    const ssize_t count = ::read(file.descriptor(), chunk.data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("read", path);
    if (count == 0) return contents;
    contents.append(chunk.data(), count);
    if (contents.size() > max_bytes) {
      throw invalid(path.filename().string() + " is larger than the limit of " +
                    human_bytes(max_bytes) + ".");
    }
  }
}

void write_file(const fs::path& path, std::string_view bytes, fs::perms permissions) {
  const fs::path part = path.string() + ".part";
  File file(part, File::Mode::kCreate, permissions);
  file.write(bytes);
  file.sync();
  rename_durably(part, path);
}

bool is_disk_full(const std::exception& error) {
  const auto* system = dynamic_cast<const fs::filesystem_error*>(&error);
  if (system != nullptr) return means_no_room(system->code().value());
  return dynamic_cast<const DiskFull*>(&error) != nullptr;
}

void rename_durably(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) throw_errno("write", to);
  File(fs::absolute(to).parent_path(), File::Mode::kRead).sync();
}

fs::path vacant_folder(const fs::path& named) {
  std::error_code error;
  fs::path folder = fs::weakly_canonical(fs::current_path() / named, error);
  if (!folder.has_filename()) folder = folder.parent_path();
  if (fs::exists(folder, error) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw invalid(named.string() + " exists already and is not an empty folder; name a new one.");
  }
  fs::create_directories(folder.parent_path(), error);
  if (error || ::access(folder.parent_path().c_str(), W_OK) != 0) {
    throw invalid("Cannot make the folder " + named.string() + "; name one that you may write to.");
  }
  return folder;
}

void fill_folder(const fs::path& vacant, const std::function<void(const fs::path&)>& fill,
                 fs::perms permissions) {
  const fs::path part = vacant.string() + ".part-" + random_hex(4);
  if (::mkdir(part.c_str(), static_cast<mode_t>(permissions)) != 0) throw_errno("create", part);
  try {
    fill(part);
    File(part, File::Mode::kRead).sync();
    rename_durably(part, vacant);  // fails if files have appeared there since
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(part, ignored);
    throw;
  }
}

}  // namespace corral
