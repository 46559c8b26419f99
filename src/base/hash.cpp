#include "base/hash.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/files.h"

namespace corral {
namespace {

class Digest {
 public:
  explicit Digest(const EVP_MD* kind) {
    if (!context_ || EVP_DigestInit(context_.get(), kind) != 1) {
      throw internal("OpenSSL could not start a digest.");
    }
  }

  Digest& add(std::string_view bytes) {
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
    return *this;
  }

  Digest& add(const File& file) {
    std::vector<std::byte> chunk(std::size_t{1} << 20);
    for (std::uint64_t at = 0, size = file.size(); at < size; at += chunk.size()) {
      const std::size_t count = std::min<std::uint64_t>(chunk.size(), size - at);
      file.read_at(at, {chunk.data(), count});
      EVP_DigestUpdate(context_.get(), chunk.data(), count);
    }
    return *this;
  }

  std::string hex() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    EVP_DigestFinal(context_.get(), bytes.data(), &size);
    return to_hex({reinterpret_cast<const char*>(bytes.data()), size});
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

}  // namespace

std::string sha256(std::string_view bytes) { return Digest(EVP_sha256()).add(bytes).hex(); }

std::string sha256_file(const fs::path& path) {
  return Digest(EVP_sha256()).add(File(path, File::Mode::kRead)).hex();
}

std::string git_blob_sha1_file(const fs::path& path) {
  const File file(path, File::Mode::kRead);
  return Digest(EVP_sha1()).add("blob " + std::to_string(file.size()) + '\0').add(file).hex();
}

std::string md5_bytes(std::string_view bytes) {
  std::string digest(EVP_MD_get_size(EVP_md5()), '\0');
  EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
             EVP_md5(), nullptr);
  return digest;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  if (size < 0) throw invalid("A value is not valid base64.");
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  bytes.resize(size - padding);
  return bytes;
}

std::string random_bytes(std::size_t count) {
  std::string raw(count, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(raw.data()), static_cast<int>(count)) != 1) {
    throw internal("The system's random generator failed.");
  }
  return raw;
}

std::string random_hex(std::size_t bytes) { return to_hex(random_bytes(bytes)); }

std::string hmac_sha256_bytes(std::string_view key, std::string_view bytes) {
  std::string code(EVP_MD_get_size(EVP_sha256()), '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
           reinterpret_cast<unsigned char*>(code.data()), nullptr) == nullptr) {
    throw internal("OpenSSL could not sign a message.");
  }
  return code;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) {
    hex += kDigits[byte >> 4];
    hex += kDigits[byte & 15];
  }
  return hex;
}

bool secrets_equal(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace corral
