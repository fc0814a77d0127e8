#pragma once

#include <cstdint>
#include <utility>

namespace rdl {

// Finds out that a NAT has given this side a new address, from a peer that cannot follow it there.
// Such a peer ignores a repeated open from the address that it knows, and answers one from any
// other with a cookie. That may also be a late copy from the handshake, so only the peer's
// accepting it as the start of a second session is proof.
class RebindingCheck {
 public:
  // For the next open.
  std::uint64_t cookie() const { return cookie_; }
  bool awaits_accept() const { return cookie_ != 0; }

  void on_open_sent() { has_asked_ = true; }
  void on_peer_heard() { *this = {}; }

  // True if an open with it is due. That goes once for each question.
  bool on_cookie(std::uint64_t cookie) {
    if (!std::exchange(has_asked_, false)) return false;
    cookie_ = cookie;
    return true;
  }

 private:
  std::uint64_t cookie_ = 0;
  bool has_asked_ = false;
};

}  // namespace rdl
