// Programs that ask for any version of the API, with structs of that version's size.

#include <cstddef>
#include <cstring>

#include "api/support/pair.h"

namespace api {
namespace {

// The values that FI_LOCAL_MR, FI_MR_BASIC and FI_MR_SCALABLE have. Later headers warn of the
// names.
constexpr std::uint64_t local_mr_mode = std::uint64_t{1} << 55U;
constexpr int basic_mr_mode = 1;
constexpr int scalable_mr_mode = 2;

void with_each_version(void (*body)(std::uint32_t)) {
  const auto run = [&](std::uint32_t major, std::uint32_t minor) {
    const std::uint32_t version = FI_VERSION(major, minor);
    const Note note("API " + std::to_string(major) + "." + std::to_string(minor));
    if (version <= fi_version()) body(version);
  };
  for (const std::uint32_t minor : {1U, 2U, 3U, 4U, 5U, 6U, 9U, 13U, 17U, 18U, 20U, 21U, 22U})
    run(1, minor);
  run(2, 0);
  run(FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
}

API_CASE(version, each_moves_messages) {
  with_each_version([](std::uint32_t version) {
    for (const fi_ep_type type : {FI_EP_RDM, FI_EP_MSG}) {
      Pair pair({.type = type, .version = version});
      expect_eq(pair.a.fabric->api_version, version);
      expect_eq(pair.a.info->mode, 0);
      transfer(pair.a, pair.b, 20000);
    }
  });
}

std::size_t error_entry_size(std::uint32_t version) {
  if (version < FI_VERSION(1, 5)) return offsetof(fi_cq_err_entry, err_data_size);
  const std::size_t middle = offsetof(fi_cq_err_entry, err_data_size) + sizeof(std::size_t);
  return version < FI_VERSION(1, 20) ? middle : middle + sizeof(fi_addr_t);
}

API_CASE(version, error_entries_have_its_size) {
  with_each_version([](std::uint32_t version) {
    Node node(Side::a, {.version = version});
    Buffer room = blank(8);
    node.receive(room);
    node.pause();
    expect_ok(fi_cancel(node.ep.fid(), room.data()));
    fi_cq_tagged_entry entry{};
    eventually([&] { return fi_cq_read(node.rx.cq, &entry, 1) == -FI_EAVAIL; });

    Buffer memory = blank(256);
    const std::size_t size = error_entry_size(version);
    std::memset(memory.data(), 0, size);
    auto* error = reinterpret_cast<fi_cq_err_entry*>(memory.data());
    expect_eq(fi_cq_readerr(node.rx.cq, error, 0), 1);
    expect_eq(error->err, FI_ECANCELED);
    expect_eq(error->op_context, room.data());
    expect_blank(part(memory, size));
    expect(*fi_cq_strerror(node.rx.cq, error->prov_errno, error->err_data, nullptr, 0) != '\0');
  });
}

API_CASE(version, region_attributes_have_its_size) {
  const Domain domain(Side::a, {.version = FI_VERSION(1, 4)});
  Buffer bytes = blank(100);
  const iovec iov = iov_of(bytes);
  const fi_mr_attr attr{
      .mr_iov = &iov, .iov_count = 1, .access = remote_access, .requested_key = 7};
  Buffer memory = blank(256);
  std::memcpy(memory.data(), &attr, offsetof(fi_mr_attr, auth_key_size));
  Owned<fid_mr> mr;
  expect_ok(
      fi_mr_regattr(domain.domain, reinterpret_cast<fi_mr_attr*>(memory.data()), 0, mr.out()));
}

// Writes to a region of b in the way that the domain's mode calls for.
void write_through(Pair& pair, bool by_address) {
  Buffer target = blank(1000);
  Owned<fid_mr> mr;
  expect_ok(fi_mr_reg(pair.b.domain, target.data(), target.size(), remote_access, 0, 42, 0,
                      mr.out(), nullptr));
  expect_eq(fi_mr_key(mr) == 42, !by_address);
  const std::uint64_t base = by_address ? reinterpret_cast<std::uintptr_t>(target.data()) : 0;
  const Buffer data = payload(100);
  pair.a.write(data, {base + 900, fi_mr_key(mr)});
  pair.a.tx.done(data.data());
  expect_same(part(target, 900), data);
  expect_blank(part(target, 0, 900));
  pair.a.write(data, {base + 901, fi_mr_key(mr)});
  pair.a.tx.failed(data.data(), FI_EACCES);
  pair.a.write(data, {base - 1, fi_mr_key(mr)});
  pair.a.tx.failed(data.data(), FI_EACCES);
}

API_CASE(version, old_registration_modes) {
  for (const std::uint32_t version : {1U << 16U | 1U, 1U << 16U | 4U, header_version}) {
    for (const int mode : {0, basic_mr_mode, scalable_mr_mode}) {
      const Note note("version " + show(version) + " and mr_mode " + show(mode));
      Pair pair({.version = version, .adjust_hints = [&](fi_info& hints) {
                   hints.mode = local_mr_mode;
                   hints.domain_attr->mr_mode = mode;
                 }});
      const int answer = pair.a.info->domain_attr->mr_mode;
      expect_eq(pair.a.info->mode & local_mr_mode, 0);
      if (mode == basic_mr_mode) expect_eq(answer, mode);
      if (version < header_version && mode != basic_mr_mode) expect_eq(answer, scalable_mr_mode);
      write_through(pair, answer == basic_mr_mode);
    }
  }
}

API_CASE(version, registration_bits_in_the_info_for_the_domain) {
  Pair pair({.adjust_info = [](fi_info& info) {
    info.domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED;
  }});
  write_through(pair, true);
}

API_CASE(version, event_errors_have_its_size) {
  Listener listener;
  Node client(Side::a, {.type = FI_EP_MSG, .version = FI_VERSION(1, 4)});
  const Event request = listener.request_from(client);
  client.events->pause();
  const Buffer reason = payload(20);
  expect_ok(fi_reject(listener.pep, request.info->handle, reason.data(), reason.size()));

  Buffer memory = blank(256);
  constexpr std::size_t size = offsetof(fi_eq_err_entry, err_data_size);
  std::memset(memory.data(), 0, size);
  auto* error = reinterpret_cast<fi_eq_err_entry*>(memory.data());
  eventually([&] { return fi_eq_readerr(client.events->eq, error, 0) > 0; });
  expect_eq(error->err, FI_ECONNREFUSED);
  expect_same({static_cast<std::uint8_t*>(error->err_data), reason.size()}, reason);
  expect_blank(part(memory, size));
}

}  // namespace
}  // namespace api
