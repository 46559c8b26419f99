// Reads a JSON object that a person wrote, collecting every fault instead of stopping at the first.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace corral {

// One sentence each.
using Problems = std::vector<std::string>;

// Throws one kInvalid Error that holds them all, if there are any.
void throw_if_any(const Problems& problems);

// Each `read` leaves `out` as it was when the field is absent, null or at fault.
class Fields {
 public:
  // `name` is what messages call the object, and may be empty at the top level. Null counts as {}.
  Fields(const Json& object, const std::string& name, Problems& problems);

  // The field's value, or null.
  const Json& take(const std::string& field);
  void read(const std::string& field, std::string& out, std::size_t max_bytes);
  void read(const std::string& field, bool& out);
  void read(const std::string& field, int& out, int min, int max);
  // `range` words the bounds for a person: "from 0 to 1".
  void read(const std::string& field, double& out, double min, double max, const char* range);

  // Adds "<field> must be <rule>, not <its value>."
  void refuse(const std::string& field, const std::string& rule);
  // Adds a problem for each field that nothing has asked for.
  void refuse_unknown();

 private:
  const Json& object_;
  std::string prefix_;
  Problems& problems_;
  std::vector<std::string> known_;
};

}  // namespace corral
