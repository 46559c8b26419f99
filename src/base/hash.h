// Digests and random tokens, as lower-case hex.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace corral {

std::string sha256(std::string_view bytes);
std::string sha256_file(const std::filesystem::path& path);

// The file's id as a git blob, which is the only hash that the Hub gives for a small file.
std::string git_blob_sha1_file(const std::filesystem::path& path);

// From the system's secure generator.
std::string random_bytes(std::size_t count);
std::string random_hex(std::size_t bytes);

// The raw digest, which S3 uses to check what it receives.
std::string md5_bytes(std::string_view bytes);

// The raw code, with which a webhook is signed.
std::string hmac_sha256_bytes(std::string_view key, std::string_view bytes);

std::string to_base64(std::string_view bytes);
// Throws an Error if it is not base64.
std::string from_base64(std::string_view text);
std::string to_hex(std::string_view bytes);

// Takes the same time wherever the first difference is.
bool secrets_equal(std::string_view a, std::string_view b);

}  // namespace corral
