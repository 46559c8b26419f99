// The project's one error type. Needs only the standard library, so the engine can build alone.
#pragma once

#include <stdexcept>
#include <string>

namespace corral {

// Decides the HTTP status, the exit code, and whether a stage tries again.
enum class ErrorKind {
  kInvalid,       // the input is at fault; the same input fails the same way
  kUnauthorized,  // no valid key
  kForbidden,     // a valid key without the right
  kNotFound,
  kConflict,     // not possible in the present state
  kUnavailable,  // may pass on another try
  kInternal,
};

// The message is one sentence for a person: what was found and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

inline Error invalid(const std::string& message) { return {ErrorKind::kInvalid, message}; }
inline Error unauthorized(const std::string& message) {
  return {ErrorKind::kUnauthorized, message};
}
inline Error forbidden(const std::string& message) { return {ErrorKind::kForbidden, message}; }
inline Error not_found(const std::string& message) { return {ErrorKind::kNotFound, message}; }
inline Error conflict(const std::string& message) { return {ErrorKind::kConflict, message}; }
inline Error unavailable(const std::string& message) { return {ErrorKind::kUnavailable, message}; }
inline Error internal(const std::string& message) { return {ErrorKind::kInternal, message}; }

}  // namespace corral
