#include "fleet/capacity/placement.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace corral::capacity {
namespace {

struct Card {
  const platforms::Gpu* gpu = nullptr;
  std::uint64_t reserved_bytes = 0;
  std::multimap<std::uint64_t, std::string, std::greater<>> movable;  // workers, by their size

  [[nodiscard]] std::uint64_t unreserved_bytes() const {
    return gpu->total_bytes() - std::min(gpu->total_bytes(), reserved_bytes);
  }
  [[nodiscard]] std::uint64_t movable_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& worker : movable) bytes += worker.first;
    return bytes;
  }
  [[nodiscard]] std::uint64_t room_bytes() const {
    return unreserved_bytes() - std::min(unreserved_bytes(), movable_bytes());
  }
  // The driver knows of other programs, but not of a worker that has yet to load.
  [[nodiscard]] std::uint64_t free_bytes() const {
    return std::min(gpu->free_mib << 20, unreserved_bytes());
  }
};

std::vector<Card> cards_of(const std::vector<platforms::Gpu>& gpus, const Tenants& tenants) {
  std::vector<Card> cards;
  for (const platforms::Gpu& gpu : gpus) {
    Card& card = cards.emplace_back(&gpu);
    for (const auto& [worker, tenant] : tenants) {
      if (std::ranges::count(tenant.uuids, gpu.uuid) == 0) continue;
      if (tenant.claim.is_reserved) {
        card.reserved_bytes += tenant.claim.bytes;
      } else {
        card.movable.emplace(tenant.claim.bytes, worker);
      }
    }
  }
  return cards;
}

Error no_gpu_for(const GpuClaim& claim) {
  return unavailable(
      concat("The worker needs ", human_bytes(claim.bytes), " on ",
             claim.gpus == 1 ? "a GPU" : concat("each of ", claim.gpus, " GPUs"),
             ", and other workers leave too little; deactivate one of their models."));
}

// Among native workers alone the driver decides, since their sizes are estimates.
Placement place_movable(const GpuClaim& claim, std::vector<Card> cards) {
  std::erase_if(cards, [&](const Card& card) {
    return card.reserved_bytes > 0 && card.room_bytes() < claim.bytes;
  });
  if (cards.empty()) throw no_gpu_for(claim);
  return {{std::ranges::max_element(cards, {}, &Card::free_bytes)->gpu->uuid}};
}

Placement place_reserved(const GpuClaim& claim, std::vector<Card> cards) {
  std::ranges::stable_sort(cards, std::greater(), [](const Card& card) {
    return std::pair(card.room_bytes(), card.free_bytes());
  });
  Placement placement;
  decltype(Card::movable) displaced;
  for (Card& card : cards) {
    if (std::ssize(placement.uuids) == claim.gpus) break;
    if (card.unreserved_bytes() < claim.bytes) continue;
    placement.uuids.push_back(card.gpu->uuid);
    card.reserved_bytes += claim.bytes;
    while (card.movable_bytes() > card.unreserved_bytes())
      displaced.insert(card.movable.extract(card.movable.begin()));
  }
  if (std::ssize(placement.uuids) < claim.gpus) throw no_gpu_for(claim);
  for (const auto& [bytes, worker] : displaced) {
    Card& roomiest = *std::ranges::max_element(cards, {}, &Card::room_bytes);
    if (roomiest.room_bytes() < bytes) throw no_gpu_for(claim);
    roomiest.movable.emplace(bytes, worker);
    placement.displaced.push_back(worker);
  }
  return placement;
}

}  // namespace

GpuClaim gpu_claim(const Weights& weights, const platforms::Host& host) {
  if (const platforms::WorkerShape shape = host.shape_of(weights.platform); shape.gpus > 0) {
    if (weights.is_adapter()) return {};  // its base's worker has set room aside for it
    const auto bytes =
        static_cast<std::uint64_t>(shape.gpu_share * static_cast<double>(host.gpu_bytes()));
    return {shape.gpus, host.gpus.front().name, std::max<std::uint64_t>(bytes, 1), true};
  }
  if (host.is_cluster || weights.platform != kNative || weights.model.gpus.empty()) return {};
  return {1, weights.model.gpus.begin()->first, weights.model.worker_memory_bytes};
}

Placement place(const GpuClaim& claim, const std::vector<platforms::Gpu>& gpus,
                const Tenants& tenants) {
  return (claim.is_reserved ? place_reserved : place_movable)(claim, cards_of(gpus, tenants));
}

}  // namespace corral::capacity
