#pragma once

#include <memory>
#include <optional>

#include "base/statistics.h"
#include "session/transport_context.h"
#include "wire/handshake.h"
#include "wire/header.h"
#include "wire/seal.h"

namespace rdl {

// What the two handshakes have settled for a session.
struct Agreement {
  // `theirs` is an open or an accept that has a version in common with this side. `exchange` is
  // null unless both offer one. Empty if the peer's key share is unusable.
  static std::optional<Agreement> with(const Handshake& theirs, SessionId local,
                                       const TransportContext& transport,
                                       const KeyExchange* exchange);

  // Of each datagram.
  std::size_t overhead() const { return header_size + (keys ? seal_size : 0); }
  // Checks the seal or the checksum, and decrypts. An idle session has no `opener`.
  bool opens(const Header& header, MutableBytes datagram, Opener* opener) const;

  SessionId remote = SessionId::none;
  std::unique_ptr<SessionKeys> keys;
  ReceiveLimits peer;
  Features features;
  std::uint8_t version = 0;
  bool peer_knows_rails = false;
  bool was_accepted = false;  // This side opened, and the peer answered.
};

}  // namespace rdl
