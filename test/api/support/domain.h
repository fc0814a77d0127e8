#pragma once

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

#include "api/support/options.h"

namespace api {

struct Fabric {
  Fabric(Side side, const Options& options);

  Info info;
  Owned<fid_fabric> fabric;
};

// A domain with its own fabric, and one address vector unless it is for connections.
struct Domain : Fabric {
  explicit Domain(Side side = Side::a, const Options& options = {});

  fi_addr_t insert(Bytes name, Where where = Where::here()) const;
  void remove(fi_addr_t address, Where where = Where::here()) const;
  Buffer lookup(fi_addr_t address, Where where = Where::here()) const;
  std::string text_of(Bytes name) const;

  Owned<fid_domain> domain;
  Owned<fid_av> av;
};

// Where an RMA or atomic operation goes.
struct Remote {
  std::uint64_t address;
  std::uint64_t key;
};

constexpr std::uint64_t remote_access = FI_REMOTE_READ | FI_REMOTE_WRITE;

// Registered memory, addressed by offset, under a key of its own.
struct Region {
  Region(const Domain& owner, Buffer contents, std::uint64_t access = remote_access,
         Where where = Where::here());

  Remote at(std::uint64_t offset = 0) const { return {offset, key}; }
  fi_rma_iov range(std::uint64_t offset, std::size_t size) const { return {offset, size, key}; }

  Buffer bytes;
  std::uint64_t key;
  Owned<fid_mr> mr;
};

}  // namespace api
