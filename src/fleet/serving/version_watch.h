// Collects the versions that endpoints report, and says which of them are worth a write.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"

namespace corral::serving {

struct VersionSighting {
  std::string submission_id;
  std::string name;

  bool operator==(const VersionSighting&) const = default;
};

class VersionWatch {
 public:
  // A version that is stored is due again only after this long.
  static constexpr std::int64_t kRefreshMs = kHourMs;

  // An answer in a battle is `held_for` its contestant, which may be a blend. It is not due until
  // that is released, since a record that changed at once would show who is in the battle.
  void note(const VersionSighting& sighting, std::int64_t now_ms, const std::string& held_for = "");
  void release(const std::string& held_for);

  // Each submission's are in the order of their first answers. They stay due until marked as
  // stored.
  [[nodiscard]] std::vector<VersionSighting> due() const;
  void mark_stored(const VersionSighting& sighting, std::int64_t now_ms);

 private:
  struct Seen {
    std::string name;
    std::int64_t quiet_until_ms = 0;
    bool is_due = false;
  };

  // Null if it is new and its submission already has kMostReportedVersions.
  Seen* find_or_add(const VersionSighting& sighting);

  std::map<std::string, std::vector<Seen>> seen_;  // by submission
  std::map<std::string, std::vector<VersionSighting>> held_;
};

}  // namespace corral::serving
