#include "domain/status.h"

#include <algorithm>
#include <utility>

namespace corral {

bool can_change(Status from, Status to) {
  using enum Status;
  // clang-format off
  static constexpr std::pair<Status, Status> kLegal[] = {
      {kPending, kDeployed},   {kPending, kProtected},  {kPending, kFailed}, {kPending, kTorndown},
      {kDeployed, kProtected}, {kDeployed, kInactive},  {kDeployed, kTorndown}, {kDeployed, kPending},
      {kProtected, kDeployed}, {kProtected, kInactive}, {kProtected, kTorndown}, {kProtected, kPending},
      {kFailed, kPending},     {kFailed, kTorndown},
      {kInactive, kPending},   {kInactive, kTorndown},
      {kTorndown, kPending},
  };
  // clang-format on
  return std::ranges::find(kLegal, std::pair(from, to)) != std::end(kLegal);
}

}  // namespace corral
