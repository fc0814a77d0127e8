#include "api/support/options.h"

#include <cstdlib>
#include <cstring>

namespace api {

Info hints_for(Side side, const Options& options) {
  Info hints(fi_allocinfo());
  hints->caps = options.caps;
  hints->ep_attr->type = options.type;
  assign(hints->fabric_attr->prov_name, provider_name());
  assign(hints->domain_attr->name, domain_of(side));
  if (options.adjust_hints) options.adjust_hints(*hints);
  return hints;
}

Answer query(const fi_info* hints, const char* node, const char* service, std::uint64_t flags,
             std::uint32_t version) {
  fi_info* info = nullptr;
  const int result = fi_getinfo(version, node, service, flags, hints, &info);
  return {result, Info(info)};
}

Answer query(Side side, const Options& options) {
  const LinkSetting link(side);
  const char* node = options.node != nullptr ? options.node : node_of(side);
  const std::uint64_t flags = node != nullptr || options.service != nullptr ? FI_SOURCE : 0;
  return query(hints_for(side, options).get(), node, options.service, flags, options.version);
}

Info info_for(Side side, const Options& options, Where where) {
  Answer answer = query(side, options);
  expect_ok(answer.result, where);
  if (options.adjust_info) options.adjust_info(*answer.info);
  return std::move(answer.info);
}

void assign(char*& field, const char* text) {
  std::free(field);
  field = text != nullptr ? strdup(text) : nullptr;
}

std::uint8_t* heap_copy(Bytes bytes) {
  return static_cast<std::uint8_t*>(
      std::memcpy(std::malloc(bytes.size()), bytes.data(), bytes.size()));
}

}  // namespace api
