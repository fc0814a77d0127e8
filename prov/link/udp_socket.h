#pragma once

#include <sys/syscall.h>

#include "link/descriptor.h"
#include "link/socket_link.h"

namespace rdl {

// A bound, non-blocking UDP socket with the options that the protocol relies on.
class UdpSocket {
 public:
  explicit UdpSocket(const SocketOptions& options);

  int get() const { return descriptor_.get(); }
  const SocketAddress& local() const { return local_; }
  bool can_segment() const { return can_segment_; }
  std::size_t receive_buffer() const { return receive_buffer_; }

  // A failed call may stand for an ICMP report, which then waits in the error queue.
  bool has_reports = false;

  // These bypass the C library, whose wrappers are cancellation points: that costs two atomic
  // operations a call, and a thread that was canceled here would keep its domain's lock.
  long send(const msghdr& message) const {
    if (needs_wrappers) return sendmsg(get(), &message, 0);
    return syscall(SYS_sendmsg, get(), &message, 0);
  }
  long send(Bytes bytes, const SocketAddress& to) const {
    if (needs_wrappers) return sendto(get(), bytes.data(), bytes.size(), 0, to.get(), to.size());
    return syscall(SYS_sendto, get(), bytes.data(), bytes.size(), 0, to.get(), to.size());
  }
  long send(std::span<mmsghdr> messages) const {
    if (needs_wrappers)
      return sendmmsg(get(), messages.data(), static_cast<unsigned>(messages.size()), 0);
    return syscall(SYS_sendmmsg, get(), messages.data(), messages.size(), 0);
  }
  long receive(msghdr& message, int flags = 0) const {
    if (needs_wrappers) return recvmsg(get(), &message, flags);
    return syscall(SYS_recvmsg, get(), &message, flags);
  }
  long receive(std::span<mmsghdr> messages) const {
    if (needs_wrappers)
      return recvmmsg(get(), messages.data(), static_cast<unsigned>(messages.size()), 0, nullptr);
    return syscall(SYS_recvmmsg, get(), messages.data(), messages.size(), 0, nullptr);
  }

 private:
  // Only from the wrappers does the thread sanitizer learn that a send comes before its arrival.
#ifdef __SANITIZE_THREAD__
  static constexpr bool needs_wrappers = true;
#else
  static constexpr bool needs_wrappers = false;
#endif

  bool set(int level, int name, int value) const;

  Descriptor descriptor_;
  SocketAddress local_;
  std::size_t receive_buffer_ = 0;
  bool can_segment_ = false;
};

}  // namespace rdl
