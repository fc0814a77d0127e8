#include "api/support/domain.h"

#include <array>
#include <atomic>

namespace api {
namespace {

std::uint64_t unused_key() {
  static std::atomic<std::uint64_t> next{0x1000};
  return next++;
}

}  // namespace

Fabric::Fabric(Side side, const Options& options) : info(info_for(side, options)) {
  const LinkSetting link(side);
  expect_ok(fi_fabric(info->fabric_attr, fabric.out(), nullptr));
}

Domain::Domain(Side side, const Options& options) : Fabric(side, options) {
  expect_ok(fi_domain(fabric, info.get(), domain.out(), nullptr));
  fi_av_attr attr = options.av;
  if (options.type == FI_EP_RDM) expect_ok(fi_av_open(domain, &attr, av.out(), nullptr));
}

fi_addr_t Domain::insert(Bytes name, Where where) const {
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  expect_eq(fi_av_insert(av, name.data(), 1, &address, 0, nullptr), 1, where);
  return address;
}

void Domain::remove(fi_addr_t address, Where where) const {
  expect_ok(fi_av_remove(av, &address, 1, 0), where);
}

Buffer Domain::lookup(fi_addr_t address, Where where) const {
  Buffer name = blank(FI_NAME_MAX);
  std::size_t size = name.size();
  expect_ok(fi_av_lookup(av, address, name.data(), &size), where);
  name.resize(size);
  return name;
}

std::string Domain::text_of(Bytes name) const {
  std::array<char, 256> text{};
  std::size_t size = text.size();
  return fi_av_straddr(av, name.data(), text.data(), &size);
}

Region::Region(const Domain& owner, Buffer contents, std::uint64_t access, Where where)
    : bytes(std::move(contents)), key(unused_key()) {
  expect_ok(fi_mr_reg(owner.domain, bytes.data(), bytes.size(), access, 0, key, 0, mr.out(), this),
            where);
  expect_eq(fi_mr_key(mr), key, where);
}

}  // namespace api
