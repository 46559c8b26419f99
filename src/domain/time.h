#pragma once

#include <cstdint>
#include <string>

namespace corral {

// Milliseconds since the Unix epoch, from "2025-07-08" or "2025-07-08T12:26:19+02:00". A time with
// no offset is UTC. Throws an Error that calls the text `field`.
std::int64_t parse_iso_time(const std::string& text, const std::string& field);

// The same for the end of a span, where a date alone includes its whole day.
std::int64_t parse_end_time(const std::string& text, const std::string& field);

}  // namespace corral
