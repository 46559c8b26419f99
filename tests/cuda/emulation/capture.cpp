// Graphs, which replay what was queued while they were captured.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

namespace {

using Calls = std::remove_pointer_t<cudaGraph_t>;

thread_local cudaGraph_t captured = nullptr;
std::atomic<int> capturing_threads = 0;
std::atomic<bool> is_spoiled = false;

}  // namespace

bool emulation::is_capturing() { return captured != nullptr; }

bool emulation::interrupts_capture() {
  if (capturing_threads == 0) return false;
  is_spoiled = true;
  return true;
}

cudaError_t emulation::queue(const std::function<cudaError_t()>& work) {
  if (!is_capturing()) return work();
  captured->push_back(work);
  return cudaSuccess;
}

void emulation::watch_pointers(const void* argument, std::size_t bytes) {
  if (!is_capturing() || bytes < sizeof(void*)) return;
  std::vector<const void*> words(bytes / sizeof(void*));
  std::memcpy(static_cast<void*>(words.data()), argument, words.size() * sizeof(void*));
  for (const void* word : words) {
    if (!is_on_device(word, 1)) continue;
    queue([word] { return is_on_device(word, 1) ? cudaSuccess : cudaErrorInvalidValue; });
  }
}

cudaError_t cudaStreamBeginCapture(cudaStream_t /*stream*/, cudaStreamCaptureMode /*mode*/) {
  if (emulation::is_capturing()) return cudaErrorInvalidValue;
  captured = new Calls;
  ++capturing_threads;
  std::this_thread::sleep_for(std::chrono::milliseconds(1));  // so that other threads get a turn
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* made) {
  if (emulation::is_capturing()) --capturing_threads;
  if (is_spoiled.exchange(false)) delete std::exchange(captured, nullptr);
  *made = std::exchange(captured, nullptr);
  return *made != nullptr ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph, unsigned /*flags*/) {
  if (graph == nullptr) return cudaErrorInvalidValue;
  *made = new Calls(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t /*stream*/) {
  for (const auto& call : *graph) {
    if (const cudaError_t status = call(); status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return cudaGraphDestroy(graph); }
