#pragma once

#include <rdma/fi_domain.h>

#include <functional>

#include "api/support/buffer.h"
#include "api/support/environment.h"
#include "api/support/owned.h"

namespace api {

// The tests' structs have the sizes of this version.
constexpr std::uint32_t header_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);

constexpr std::uint64_t message_caps = FI_MSG | FI_TAGGED;
constexpr std::uint64_t usual_caps = message_caps | FI_RMA | FI_ATOMIC;

// How to open one side.
struct Options {
  std::uint64_t caps = usual_caps;
  fi_ep_type type = FI_EP_RDM;
  std::uint32_t version = header_version;
  const char* node = nullptr;  // In place of the side's own.
  const char* service = nullptr;
  std::function<void(fi_info&)> adjust_hints = nullptr;
  std::function<void(fi_info&)> adjust_info = nullptr;  // Before the domain opens.
  fi_av_attr av = {.type = FI_AV_TABLE};
  fi_cq_attr cq = {.format = FI_CQ_FORMAT_TAGGED};
  std::uint64_t cq_binding = 0;  // FI_SELECTIVE_COMPLETION, for both queues.
  bool enable = true;
};

Info hints_for(Side side, const Options& options = {});

struct Answer {
  int result;
  Info info;
};

// fi_getinfo, with the side's node as the source.
Answer query(Side side, const Options& options = {});
Answer query(const fi_info* hints, const char* node = nullptr, const char* service = nullptr,
             std::uint64_t flags = 0, std::uint32_t version = header_version);

Info info_for(Side side, const Options& options = {}, Where where = Where::here());

// Replaces a field that fi_freeinfo frees.
void assign(char*& field, const char* text);
std::uint8_t* heap_copy(Bytes bytes);

}  // namespace api
