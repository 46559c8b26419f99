#include "fleet/artifacts/weights_header.h"

#include <algorithm>
#include <cstring>

#include "base/file_limits.h"
#include "base/files.h"
#include "base/text.h"

namespace corral::artifacts {
namespace {

struct EnoughRead : std::exception {};

net::Task<std::string> first_bytes(Hub& hub, const Source& source, const SourceFile& file,
                                   std::uint64_t count) {
  std::string bytes;
  if (source.is_folder()) {
    co_await net::run_blocking([&] {
      bytes.resize(count);
      File(fs::path(source.location) / file.name, File::Mode::kRead)
          .read_at(0, std::as_writable_bytes(std::span(bytes)));
    });
    co_return bytes;
  }
  net::Call call;
  call.headers["Accept-Encoding"] = "identity";
  call.headers["Range"] = concat("bytes=0-", count - 1);
  call.on_data = [&](const net::Reply& /*reply*/, std::string_view more) {
    bytes += more;
    if (bytes.size() > count) throw EnoughRead();  // a server may ignore the range
  };
  try {
    co_await hub.get_file(source, file, call);
  } catch (const EnoughRead&) {
    bytes.resize(count);
  }
  if (bytes.size() < count) throw unavailable("The Hub sent too little of " + file.name + ".");
  co_return bytes;
}

}  // namespace

net::Task<Json> read_weights_header(Hub& hub, const Source& source, const SourceFile& file) {
  std::uint64_t length = 0;
  if (file.bytes < sizeof length) co_return Json();
  const std::string start = co_await first_bytes(hub, source, file, sizeof length);
  std::memcpy(&length, start.data(), sizeof length);
  if (length > std::min(kMaxSmallFileBytes, file.bytes - sizeof length)) co_return Json();
  const std::string text = co_await first_bytes(hub, source, file, sizeof length + length);
  co_return co_await net::blocking([&] { return parse_json_or_null(text.substr(sizeof length)); });
}

}  // namespace corral::artifacts
