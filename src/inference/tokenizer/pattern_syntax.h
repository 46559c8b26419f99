#pragma once

#include <string_view>

namespace corral::tokenizer {

// Oniguruma can stop a search only when it backtracks. This throws an Error for a regular
// expression that could do much work between two such moments.
//
// It allows classes, properties, anchors and alternatives; the groups (, (?:, (?>, (?i: and (?i);
// up to 8 look-arounds; greedy, lazy and possessive repeats with counts up to 999; and a repeated
// group of up to 64 bytes with a count up to 9.
//
// It refuses back-references, calls, \G, \K, \X, \y, \c and POSIX classes; named groups, other
// options, comments, conditions and callouts; a repeated look-around or anchor; a repeat of a
// repeat; and a repeated group that holds another group.
void check_pattern_syntax(std::string_view regex);

}  // namespace corral::tokenizer
