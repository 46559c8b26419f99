// Runs a kernel's threads as fibers. Each runs as far ahead of the others as its barriers allow,
// and every other block runs its threads backwards, so that a missing barrier changes the result.
#include <cuda_runtime.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr unsigned kWarpSize = 32;

enum class Stop { kAtWarpBarrier, kAtBlockBarrier, kAtEnd };

struct Thread {
  boost::context::fiber itself, scheduler;
  Stop stop = Stop::kAtEnd;
  bool has_awaited = false;
  unsigned exchanges = 0;
};

std::vector<Thread> threads;
bool runs_backwards = false;
// Of the warp that runs. Two in turn, since a lane may begin its next exchange before the others
// have read this one.
std::array<std::array<emulation::Offer, kWarpSize>, 2> offers;

void require_of_kernel(bool holds, const char* fault) {
  if (holds) return;
  std::fprintf(stderr, "In block (%u, %u, %u), %s.\n", blockIdx.x, blockIdx.y, blockIdx.z, fault);
  std::abort();
}

void wait_at(Stop stop) {
  Thread& thread = threads[threadIdx.x];
  thread.stop = stop;
  thread.scheduler = std::move(thread.scheduler).resume();
}

unsigned in_turn(unsigned index, unsigned count) {
  return runs_backwards ? count - 1 - index : index;
}

// Until it ends or waits for the block.
void run_warp(unsigned first) {
  do {
    for (unsigned i = 0; i < kWarpSize; ++i) {
      threadIdx.x = first + in_turn(i, kWarpSize);
      Thread& thread = threads[threadIdx.x];
      thread.itself = std::move(thread.itself).resume();
    }
    for (unsigned i = 1; i < kWarpSize; ++i) {
      require_of_kernel(threads[first + i].stop == threads[first].stop &&
                            threads[first + i].exchanges == threads[first].exchanges,
                        "a warp's lanes went separate ways at a barrier");
    }
  } while (threads[first].stop == Stop::kAtWarpBarrier);
}

void run_block(const std::function<void()>& body) {
  static boost::context::pooled_fixedsize_stack stacks(66'000);
  for (Thread& thread : threads) {
    thread.exchanges = 0;
    thread.has_awaited = false;
    thread.itself = {std::allocator_arg, stacks, [&](boost::context::fiber&& scheduler) {
                       thread.scheduler = std::move(scheduler);
                       body();
                       require_of_kernel(thread.has_awaited,
                                         "a thread never waited for the kernel before");
                       thread.stop = Stop::kAtEnd;
                       return std::move(thread.scheduler);
                     }};
  }
  const unsigned warps = blockDim.x / kWarpSize;
  do {
    for (unsigned i = 0; i < warps; ++i) run_warp(in_turn(i, warps) * kWarpSize);
    require_of_kernel(std::ranges::count(threads, threads[0].stop, &Thread::stop) == blockDim.x,
                      "some warps ended while others wait for them");
  } while (threads[0].stop == Stop::kAtBlockBarrier);
}

}  // namespace

cudaError_t emulation::run_grid(dim3 grid, dim3 block, const std::function<void()>& thread) {
  const bool grid_fits = std::min({grid.x, grid.y, grid.z}) > 0 && std::max(grid.y, grid.z) < 65536;
  const bool is_whole_warps = block.x > 0 && block.x % kWarpSize == 0 && block.y * block.z == 1;
  if (!grid_fits || !is_whole_warps || block.x > 1024) return cudaErrorInvalidConfiguration;
  ++launched_kernels;
  blockDim = block;
  threads.resize(block.x);
  for (unsigned i = 0; i < grid.x * grid.y * grid.z; ++i) {
    blockIdx = dim3(i % grid.x, i / grid.x % grid.y, i / grid.x / grid.y);
    runs_backwards = i % 2 == 1;
    run_block(thread);
  }
  return cudaSuccess;
}

void emulation::note_awaited() { threads[threadIdx.x].has_awaited = true; }

const std::array<emulation::Offer, kWarpSize>& emulation::exchange_in_warp(unsigned mask,
                                                                           const Offer& own) {
  require_of_kernel(mask == 0xffffffffU, "an exchange is not over one whole warp");
  const unsigned turn = threads[threadIdx.x].exchanges++ % 2;
  offers[turn][threadIdx.x % kWarpSize] = own;
  wait_at(Stop::kAtWarpBarrier);
  return offers[turn];
}

void __syncthreads() { wait_at(Stop::kAtBlockBarrier); }
