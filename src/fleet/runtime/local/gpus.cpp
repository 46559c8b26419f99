#include "fleet/runtime/local/gpus.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/net/process.h"
#include "base/text.h"
#include "fleet/runtime/local/job.h"
#include "inference/engine/cuda/cuda_backend.h"

namespace corral::runtime {
namespace {

constexpr const char* kGpuQuery =
    "--query-gpu=index,uuid,memory.total,memory.free,compute_cap,name";

// 0 for "[N/A]".
template <typename Number>
Number leading_number(std::string_view text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// The variable lists indices, or the starts of UUIDs. nvidia-smi itself ignores it.
bool is_visible_gpu(const std::string& index, const std::string& uuid) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");  // empty hides them all
  return visible == nullptr ||
         std::ranges::any_of(split(visible, ','), [&](const std::string& one) {
           return one == index || (one.starts_with("GPU-") && uuid.starts_with(one));
         });
}

// Passes over a line that is no answer to kGpuQuery, such as a warning.
void add_listed_gpu(const std::string& line, std::vector<Gpu>& gpus) {
  std::vector<std::string> fields = split(line, ',');
  for (std::string& field : fields) field = std::string(trim(field));
  if (fields.size() != 6 || !is_visible_gpu(fields[0], fields[1])) return;
  const std::string_view capability = fields[4];
  const int major = leading_number<int>(capability);
  const int minor = leading_number<int>(capability.substr(capability.find('.') + 1));
  gpus.push_back({fields[1], fields[5], leading_number<std::uint64_t>(fields[2]),
                  leading_number<std::uint64_t>(fields[3]), engine::cuda::has_bfloat16(major),
                  engine::cuda::has_fp8(major, minor)});
}

}  // namespace

net::Task<std::vector<Gpu>> find_gpus(net::Executor executor) {
  std::vector<Gpu> gpus;
  const auto program = net::find_program("nvidia-smi");
  if (!program) co_return gpus;
  net::ProcessSpec command = own_subcommand({kGpuQuery, "--format=csv,noheader,nounits"});
  command.program = *program;
  net::Process process(executor, command);
  const auto read = [&]() -> net::Task<> {
    while (const auto line = co_await process.read_line()) add_listed_gpu(*line, gpus);
    co_await process.wait();
  };
  if (!co_await net::finishes_within(20, read()) || process.exit_code() != 0) gpus.clear();
  std::ranges::stable_sort(gpus, std::greater(), &Gpu::total_mib);
  co_return gpus;
}

net::Task<net::Guard> GpuLedger::assign(std::string worker, capacity::GpuClaim claim) {
  std::vector<Gpu> gpus = co_await find_gpus(executor_);
  std::erase_if(gpus, [&](const Gpu& gpu) { return gpu.name != claim.gpu_name; });
  if (gpus.empty()) {
    throw unavailable("The model was submitted for the GPU " + claim.gpu_name +
                      ", and nvidia-smi lists none.");
  }
  const capacity::Placement placement = capacity::place(claim, gpus, tenants_);
  tenants_[worker] = {claim, placement.uuids};
  net::Guard assigned([this, worker] {
    tenants_.erase(worker);
    leaving_.erase(worker);
    changed_.notify();
  });
  leaving_.insert(placement.displaced.begin(), placement.displaced.end());
  changed_.notify();
  while (!leaving_.empty()) co_await changed_.wait();
  co_return std::move(assigned);
}

net::Task<> GpuLedger::until_displaced(std::string worker) {
  while (!leaving_.contains(worker)) co_await changed_.wait();
}

std::string GpuLedger::visible_devices(const std::string& worker) const {
  return join(tenants_.at(worker).uuids, ",");
}

}  // namespace corral::runtime
