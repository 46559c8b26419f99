// Submission ids, made as Chaiverse makes them.
#pragma once

#include <string>
#include <string_view>

namespace corral {

// Lower case, with "-" for each character outside a-z and 0-9. Versions are counted per slug.
std::string slug_of(std::string_view repo);

// "slug_vN"; past 32 characters the slug is cut, and a hash of the repo goes before the version.
std::string submission_id(std::string_view repo, int version);

}  // namespace corral
