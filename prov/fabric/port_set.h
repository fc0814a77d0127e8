#pragma once

#include <algorithm>
#include <vector>

#include "runtime/port.h"

namespace rdl {

// The ports that reading a queue or a counter must drive. Needs their runtime's lock.
class PortSet {
 public:
  // Keeps a port in a set.
  class Membership {
   public:
    Membership() = default;
    Membership(PortSet& set, Port& port) : set_(&set), port_(&port) { set.add(port); }
    Membership(Membership&& other) noexcept { *this = std::move(other); }
    Membership& operator=(Membership&& other) noexcept {
      std::swap(set_, other.set_);
      std::swap(port_, other.port_);
      return *this;
    }
    ~Membership() {
      if (set_) set_->remove(*port_);
    }

   private:
    PortSet* set_ = nullptr;
    Port* port_ = nullptr;
  };

  bool empty() const { return members_.empty(); }

  void poll() const noexcept {
    for (const Member& member : members_) member.port->poll();
  }

  void poll_lightly() const noexcept {
    for (const Member& member : members_) member.port->poll_lightly();
  }

 private:
  struct Member {
    Port* port;
    std::size_t memberships;
  };

  auto find(const Port& port) { return std::ranges::find(members_, &port, &Member::port); }

  void add(Port& port) {
    const auto found = find(port);
    if (found == members_.end()) {
      members_.push_back({&port, 1});
    } else {
      ++found->memberships;
    }
  }

  void remove(const Port& port) noexcept {
    const auto found = find(port);
    if (--found->memberships == 0) members_.erase(found);
  }

  std::vector<Member> members_;
};

}  // namespace rdl
