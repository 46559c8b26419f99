// While one thread records a graph, CUDA forbids the others any call that involves the whole GPU,
// and such a call spoils the graph too. So a step holds this lock, and so does any other thread
// that allocates, frees or waits for the GPU. Copies on a thread's own stream need none.
#pragma once

namespace corral::engine::cuda {

// A thread may hold several. One that waits gets its turn before the next step.
class CardLock {
 public:
  CardLock();
  CardLock(const CardLock&) = delete;
  CardLock& operator=(const CardLock&) = delete;
  ~CardLock();
};

}  // namespace corral::engine::cuda
