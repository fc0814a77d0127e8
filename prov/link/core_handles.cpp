#include "link/core_handles.h"

#include <rdma/fi_domain.h>

#include "link/random.h"

namespace rdl {

CoreHandles::CoreHandles(fid_av* addresses) : addresses_(addresses), seed_(random_word()) {}

CoreHandle* CoreHandles::find(const Address& peer) {
  CoreHandle* handle = by_recency_.back();
  if (handle && handle->peer == peer) return handle;
  handle = index_.find(peer.hash(seed_), [&](const CoreHandle& held) { return held.peer == peer; });
  if (!handle) return nullptr;
  List<CoreHandle, RecencyTag>::remove(*handle);
  by_recency_.push_back(*handle);
  return handle;
}

CoreHandle* CoreHandles::insert(const Address& peer, Bytes name, std::uint64_t completed) {
  if (index_.size() == limit && !evict(completed)) return nullptr;
  index_.prepare();
  if (vacant_.empty()) vacant_.push_back(storage_.emplace_back());

  fi_addr_t address = FI_ADDR_NOTAVAIL;
  const auto inserted = [&] {
    return fi_av_insert(addresses_, name.data(), 1, &address, 0, nullptr) == 1;
  };
  // The core gives no reason. Other processes may have taken the rest of the device's handles.
  if (!inserted() && !(evict(completed) && inserted())) return nullptr;

  CoreHandle& handle = *vacant_.pop_front();
  handle.peer = peer;
  handle.address = address;
  index_.insert(handle, peer.hash(seed_));
  by_recency_.push_back(handle);
  return &handle;
}

bool CoreHandles::evict(std::uint64_t completed) {
  CoreHandle* const oldest = by_recency_.front();
  if (!oldest || oldest->needed_until > completed) return false;
  fi_av_remove(addresses_, &oldest->address, 1, 0);
  index_.erase(*oldest);
  vacant_.push_back(*by_recency_.pop_front());
  return true;
}

}  // namespace rdl
