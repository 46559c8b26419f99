#include "domain/id.h"

#include "base/hash.h"
#include "base/text.h"

namespace corral {

std::string slug_of(std::string_view repo) {
  std::string slug;
  for (const char c : ascii_lower(repo)) {
    if ((c & 0xC0) == 0x80) continue;  // the rest of a character that has its "-" already
    slug += (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : '-';
  }
  return slug;
}

std::string submission_id(std::string_view repo, int version) {
  constexpr std::size_t kMaxLength = 32;
  const std::string slug = slug_of(repo);
  std::string tail = concat("_v", version);
  if (slug.size() + tail.size() <= kMaxLength) return slug + tail;

  int hash = 0;
  for (const char digit : sha256(repo)) {
    hash = (hash * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10)) % 100000;
  }
  tail = concat("_", hash, tail);
  return slug.substr(0, kMaxLength - tail.size()) + tail;
}

}  // namespace corral
