// Finds why a worker failed to start, in what it printed.
#pragma once

#include <string>
#include <string_view>

namespace corral::runtime {

// Servers say much after their error. vLLM's last line only points to an exception further up,
// which another of its processes printed.
class StartLog {
 public:
  void read(std::string_view line);

  // Python's exception, else the last line that names an error, else the last line. It is short,
  // and safe to print.
  [[nodiscard]] std::string cause() const;
  [[nodiscard]] bool has_error() const { return !exception_.empty() || !error_line_.empty(); }

 private:
  std::string exception_;
  std::string error_line_;
  std::string last_line_;
  bool is_in_message_ = false;  // of the exception, which may take several lines
  bool skips_next_ = false;     // Python has said that it ignores the next exception
  bool is_settled_ = false;     // a later exception has pointed back to it
};

}  // namespace corral::runtime
