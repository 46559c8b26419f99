#include "runtime/locks.h"

namespace corral::runtime {

net::Task<Locks::Guard> Locks::lock(std::string name) {
  while (!held_.insert(name).second) co_await released_.wait();
  co_return Guard(this, [name](Locks* locks) {
    locks->held_.erase(name);
    locks->released_.notify();
  });
}

}  // namespace corral::runtime
