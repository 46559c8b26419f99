#include "app/formats/text_file.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

#include "base/error.h"
#include "base/file_limits.h"
#include "base/text.h"

namespace corral::formats {
namespace {

Error unreadable(const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return invalid(concat("Cannot read ", path.string(), ": ", cause, "."));
}

}  // namespace

struct TextFile::State {
  using Converter = std::unique_ptr<UConverter, decltype(&ucnv_close)>;
  static constexpr std::size_t kChunkBytes = std::size_t{1} << 17;

  explicit State(const fs::path& source) : path(source), file(source, std::ios::binary) {}

  fs::path path;
  std::ifstream file;
  Converter from{nullptr, ucnv_close};
  Converter to{nullptr, ucnv_close};
  std::array<char, kChunkBytes> bytes{};
  std::array<char, 4 * kChunkBytes> text{};  // a byte becomes at most three
  std::array<UChar, 1024> pivot{};
  UChar* pivot_read = pivot.data();
  UChar* pivot_written = pivot.data();
};

TextFile::TextFile(const fs::path& path) : state_(std::make_unique<State>(path)) {
  if (!state_->file) throw unreadable(path);
}

TextFile::~TextFile() = default;

std::string_view TextFile::next_chunk() {
  State& state = *state_;
  if (state.file.eof()) return {};
  const std::streamsize size = state.file.read(state.bytes.data(), State::kChunkBytes).gcount();
  if (state.file.bad()) throw unreadable(state.path);

  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark_bytes = 0;
  if (!state.from) {
    const char* encoding = ucnv_detectUnicodeSignature(
        state.bytes.data(), static_cast<std::int32_t>(size), &mark_bytes, &status);
    state.from.reset(ucnv_open(encoding != nullptr ? encoding : "UTF-8", &status));
    state.to.reset(ucnv_open("UTF-8", &status));
  }
  const char* source = state.bytes.data() + mark_bytes;
  char* end = state.text.data();
  ucnv_convertEx(state.to.get(), state.from.get(), &end, end + state.text.size(), &source,
                 state.bytes.data() + size, state.pivot.data(), &state.pivot_read,
                 &state.pivot_written, state.pivot.data() + state.pivot.size(), /*reset=*/0,
                 /*flush=*/static_cast<UBool>(state.file.eof()), &status);
  const std::string_view chunk(state.text.data(), end);
  if (U_FAILURE(status) != 0 || chunk.find('\0') != std::string_view::npos) {
    throw invalid(concat(state.path.filename().string(),
                         " is not plain text; if it is a workbook or an archive, ",
                         "save its contents as UTF-8 text."));
  }
  return chunk;
}

std::string read_small_text(const fs::path& path) {
  TextFile file(path);
  std::string text;
  for (auto chunk = file.next_chunk(); !chunk.empty(); chunk = file.next_chunk()) {
    text += chunk;
    if (text.size() <= kMaxSmallFileBytes) continue;
    throw invalid(concat(path.filename().string(), " is too large: the limit is ",
                         human_bytes(kMaxSmallFileBytes), "."));
  }
  return text;
}

std::string composed(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string result;
  icu::StringByteSink sink(&result);
  const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(status);
  if (nfc != nullptr) nfc->normalizeUTF8(0, text, sink, nullptr, status);
  if (U_FAILURE(status) != 0) throw internal(concat("ICU failed: ", u_errorName(status)));
  return result;
}

}  // namespace corral::formats
