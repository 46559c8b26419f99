// Graphs, which replay what was queued while they were captured.
#include <cuda_runtime.h>

#include <utility>

namespace {

using Calls = std::remove_pointer_t<cudaGraph_t>;

cudaGraph_t captured = nullptr;

}  // namespace

bool emulation::is_capturing() { return captured != nullptr; }

cudaError_t emulation::queue(const std::function<cudaError_t()>& work) {
  if (!is_capturing()) return work();
  captured->push_back(work);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t /*stream*/, cudaStreamCaptureMode /*mode*/) {
  if (emulation::is_capturing()) return cudaErrorInvalidValue;
  captured = new Calls;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* made) {
  *made = std::exchange(captured, nullptr);
  return *made != nullptr ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph, unsigned /*flags*/) {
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
