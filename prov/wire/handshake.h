#pragma once

#include <array>
#include <optional>

#include "base/address.h"
#include "base/status.h"
#include "wire/header.h"

// The datagrams that open and reset sessions. fi_rdl_protocol(7) has the layout.
namespace rdl {

constexpr std::uint8_t lowest_wire_version = 1;
constexpr std::uint8_t highest_wire_version = 1;

// All have one size, so no answer is larger than its request.
constexpr std::size_t handshake_size = 112;
constexpr std::size_t handshake_tag_size = 16;

enum class HandshakeType : std::uint8_t {
  open = 0x80,
  cookie = 0x81,
  accept = 0x82,
  refuse = 0x83,
  query = 0x84,  // "Do you still have this session?"
  reset = 0x85,
};

using Nonce = std::array<std::byte, 16>;

// What the sender of a handshake can receive.
struct ReceiveLimits {
  std::uint32_t largest_datagram = 0;
  std::uint32_t standing_credit = 0;  // Bytes in flight that need no lease.
  std::uint32_t span = 0;             // How far past its acknowledgement it keeps data.
  std::uint16_t least_charge = 0;     // Of one datagram, against credit.
};

struct Handshake {
  // The same in every wire version.
  HandshakeType type = HandshakeType::open;
  bool keyed = false;
  SessionId destination = SessionId::none;
  SessionId source = SessionId::none;
  std::uint8_t lowest_version = lowest_wire_version;
  std::uint8_t highest_version = highest_wire_version;
  bool connects = false;       // FI_EP_MSG, not FI_EP_RDM.
  Status reason = Status::ok;  // Of a refusal.
  Address name;                // The sender's, for links that do not tell.

  ReceiveLimits limits;
  std::uint32_t features = 0;  // None is defined yet. One is used only if both sides set its bit.
  std::uint64_t cookie = 0;
  Nonce nonce{};

  bool shares_version() const {
    return lowest_version <= highest_wire_version && highest_version >= lowest_wire_version;
  }

  // Leaves the tag, which is the last bytes, zero.
  void encode(MutableBytes out) const;

  // Later versions may put more before the tag.
  static std::optional<Handshake> decode(Bytes datagram);
};

inline bool is_handshake(Bytes datagram) {
  return !datagram.empty() && datagram.front() >= std::byte{0x80};
}

}  // namespace rdl
