#pragma once

#include <rdma/fabric.h>

#include <cstdint>
#include <deque>

#include "base/address.h"
#include "base/hash_index.h"
#include "base/list.h"

namespace rdl {

struct RecencyTag;

// A peer's entry in the core's address vector. On verbs it holds one of the device's address
// handles.
struct CoreHandle : HashHook<>, ListHook<RecencyTag> {
  Address peer;
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  std::uint64_t needed_until = 0;  // This many sends must complete before it may be removed.
};

// The entries of the peers that were sent to last.
class CoreHandles {
 public:
  static constexpr std::size_t limit = 4096;

  explicit CoreHandles(fid_av* addresses);

  // Counts as a use.
  CoreHandle* find(const Address& peer);

  // Inserts `name`, the peer's address in the core's format. It makes way, if the table or the
  // device is full, by removing an entry that none of the sends after the first `completed` needs.
  // Null if that fails.
  CoreHandle* insert(const Address& peer, Bytes name, std::uint64_t completed);

 private:
  bool evict(std::uint64_t completed);

  fid_av* addresses_;
  std::uint64_t seed_;
  std::deque<CoreHandle> storage_;
  HashIndex<CoreHandle> index_;
  List<CoreHandle, RecencyTag> by_recency_;  // The most recent is last.
  List<CoreHandle, RecencyTag> vacant_;
};

}  // namespace rdl
