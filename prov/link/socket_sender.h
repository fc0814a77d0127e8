#pragma once

#include "base/buffer.h"
#include "link/udp_socket.h"

namespace rdl {

class Envelope;

// Sends a staged batch in one system call: as one segmented datagram where the kernel can, and
// with sendmmsg otherwise.
class SocketSender {
 public:
  // Of one IPv4 datagram, segmented or not.
  static constexpr std::size_t largest_payload = 65507;

  explicit SocketSender(UdpSocket& socket) : socket_(socket), segments_(socket.can_segment()) {}

  bool segments() const { return segments_; }

  MutableBytes stage(std::size_t segment) const;
  SendOutcome send(const Route& route, std::size_t length, std::size_t segment);

  // Why the kernel last refused to send to this peer, or zero.
  int last_error(const Address& peer) const { return peer == refused_peer_ ? refusal_ : 0; }

 private:
  long send_once(Envelope& envelope, Bytes bytes, std::size_t segment, bool segmented) const;

  UdpSocket& socket_;
  Buffer staging_{largest_payload};
  bool segments_;
  Address refused_peer_;
  int refusal_ = 0;
};

}  // namespace rdl
