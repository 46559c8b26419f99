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
std::string random_hex(std::size_t bytes);

std::string to_hex(std::string_view bytes);

// Takes the same time wherever the first difference is.
bool secrets_equal(std::string_view a, std::string_view b);

}  // namespace corral
