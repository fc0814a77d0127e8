#pragma once

#include <optional>

#include "link/allotment.h"
#include "link/mapping.h"

namespace rdl {

// Sends by handing pages to a connected socket through a pipe. A plain send has the kernel allocate
// pages, clear them and copy into them. MSG_ZEROCOPY does so too, for a peer on the same host.
class PageLender {
 public:
  // Throws Failure, also if the process has as many as it may.
  PageLender();

  MutableBytes memory() const { return memory_; }

  // As Shortcut::lend.
  std::optional<std::size_t> lend(int socket, MutableBytes datagrams) const;

 private:
  Allotment<PageLender, 8> allotment_;
  Descriptor pipe_out_;
  Descriptor pipe_in_;
  Mapping mapping_;
  MutableBytes memory_;
};

}  // namespace rdl
