#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_tagged.h>

#include <optional>

#include "api/support/domain.h"

namespace api {

// The arguments of an operation that most cases leave alone. A tag selects the tagged calls.
struct With {
  std::optional<std::uint64_t> tag = std::nullopt;
  std::uint64_t ignore = 0;
  std::optional<std::uint64_t> data = std::nullopt;
  std::uint64_t flags = 0;
  std::optional<fi_addr_t> peer = std::nullopt;
  const void* context = nullptr;  // By default, the address of the local bytes.
};

// Posts operations through the *msg calls of an endpoint or a context. The try_ calls give their
// result, and the others make progress until they succeed.
struct Poster {
  ssize_t try_send(Bytes bytes, const With& with = {}) const;
  ssize_t try_receive(MutableBytes bytes, const With& with = {}) const;
  ssize_t try_write(Bytes bytes, Remote target, const With& with = {}) const;
  ssize_t try_read(MutableBytes bytes, Remote source, const With& with = {}) const;

  void send(Bytes bytes, const With& with = {}, Where where = Where::here()) const;
  void receive(MutableBytes bytes, const With& with = {}, Where where = Where::here()) const;
  void write(Bytes bytes, Remote target, const With& with = {}, Where where = Where::here()) const;
  void read(MutableBytes bytes, Remote source, const With& with = {},
            Where where = Where::here()) const;

  // No completion follows.
  void inject(Bytes bytes, const With& with = {}, Where where = Where::here()) const;

  // These add 1 to a 64-bit word.
  void increment(Remote target, const With& with = {}, Where where = Where::here()) const;
  void fetch_increment(std::uint64_t& before, Remote target, const With& with = {},
                       Where where = Where::here()) const;

  Owned<fid_ep> ep;
  fi_addr_t peer = FI_ADDR_UNSPEC;  // The default destination.
};

}  // namespace api
