#include "inference/engine/cuda/card_lock.h"

#include <mutex>

namespace corral::engine::cuda {
namespace {

std::mutex card_mutex;
// Held while waiting for the other, so that its holder cannot release it and take it straight back.
std::mutex next_turn_mutex;
thread_local int card_locks_held = 0;

}  // namespace

CardLock::CardLock() {
  if (card_locks_held++ > 0) return;
  const std::lock_guard next_turn(next_turn_mutex);
  card_mutex.lock();
}

CardLock::~CardLock() {
  if (--card_locks_held == 0) card_mutex.unlock();
}

}  // namespace corral::engine::cuda
