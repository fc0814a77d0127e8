#include "api/support/poster.h"

#include "api/support/progress.h"

namespace api {
namespace {

constexpr std::uint64_t one = 1;
const fi_ioc increment_operand{const_cast<std::uint64_t*>(&one), 1};

void* context_of(const With& with, const void* local) {
  return const_cast<void*>(with.context != nullptr ? with.context : local);
}

std::uint64_t flags_of(const With& with) {
  return with.flags | (with.data ? FI_REMOTE_CQ_DATA : 0);
}

fi_msg plain_message(const iovec& iov, fi_addr_t peer, const With& with) {
  return {&iov, nullptr, 1, peer, context_of(with, iov.iov_base), with.data.value_or(0)};
}

fi_msg_tagged tagged_message(const fi_msg& plain, const With& with) {
  return {plain.msg_iov, nullptr, 1, plain.addr, *with.tag, with.ignore, plain.context, plain.data};
}

fi_msg_rma rma_message(const fi_msg& plain, const fi_rma_iov& remote) {
  return {plain.msg_iov, nullptr, 1, plain.addr, &remote, 1, plain.context, plain.data};
}

fi_msg_atomic increment_message(const fi_rma_ioc& remote, fi_addr_t peer, const With& with,
                                const void* local) {
  return {&increment_operand,
          nullptr,
          1,
          peer,
          &remote,
          1,
          FI_UINT64,
          FI_SUM,
          context_of(with, local),
          with.data.value_or(0)};
}

}  // namespace

ssize_t Poster::try_send(Bytes bytes, const With& with) const {
  const iovec iov = iov_of(bytes);
  const fi_msg plain = plain_message(iov, with.peer.value_or(peer), with);
  if (!with.tag) return fi_sendmsg(ep, &plain, flags_of(with));
  const fi_msg_tagged tagged = tagged_message(plain, with);
  return fi_tsendmsg(ep, &tagged, flags_of(with));
}

ssize_t Poster::try_receive(MutableBytes bytes, const With& with) const {
  const iovec iov = iov_of(bytes);
  const fi_msg plain = plain_message(iov, with.peer.value_or(FI_ADDR_UNSPEC), with);
  if (!with.tag) return fi_recvmsg(ep, &plain, with.flags);
  const fi_msg_tagged tagged = tagged_message(plain, with);
  return fi_trecvmsg(ep, &tagged, with.flags);
}

ssize_t Poster::try_write(Bytes bytes, Remote target, const With& with) const {
  const iovec iov = iov_of(bytes);
  const fi_rma_iov remote{target.address, bytes.size(), target.key};
  const fi_msg_rma rma = rma_message(plain_message(iov, with.peer.value_or(peer), with), remote);
  return fi_writemsg(ep, &rma, flags_of(with));
}

ssize_t Poster::try_read(MutableBytes bytes, Remote source, const With& with) const {
  const iovec iov = iov_of(bytes);
  const fi_rma_iov remote{source.address, bytes.size(), source.key};
  const fi_msg_rma rma = rma_message(plain_message(iov, with.peer.value_or(peer), with), remote);
  return fi_readmsg(ep, &rma, with.flags);
}

void Poster::send(Bytes bytes, const With& with, Where where) const {
  post([&] { return try_send(bytes, with); }, where);
}

void Poster::receive(MutableBytes bytes, const With& with, Where where) const {
  post([&] { return try_receive(bytes, with); }, where);
}

void Poster::write(Bytes bytes, Remote target, const With& with, Where where) const {
  post([&] { return try_write(bytes, target, with); }, where);
}

void Poster::read(MutableBytes bytes, Remote source, const With& with, Where where) const {
  post([&] { return try_read(bytes, source, with); }, where);
}

void Poster::inject(Bytes bytes, const With& with, Where where) const {
  const fi_addr_t to = with.peer.value_or(peer);
  post(
      [&] {
        return with.tag ? fi_tinject(ep, bytes.data(), bytes.size(), to, *with.tag)
                        : fi_inject(ep, bytes.data(), bytes.size(), to);
      },
      where);
}

void Poster::increment(Remote target, const With& with, Where where) const {
  const fi_rma_ioc remote{target.address, 1, target.key};
  const fi_msg_atomic message = increment_message(remote, with.peer.value_or(peer), with, nullptr);
  post([&] { return fi_atomicmsg(ep, &message, flags_of(with)); }, where);
}

void Poster::fetch_increment(std::uint64_t& before, Remote target, const With& with,
                             Where where) const {
  const fi_rma_ioc remote{target.address, 1, target.key};
  const fi_msg_atomic message = increment_message(remote, with.peer.value_or(peer), with, &before);
  fi_ioc result{&before, 1};
  post([&] { return fi_fetch_atomicmsg(ep, &message, &result, nullptr, 1, flags_of(with)); },
       where);
}

}  // namespace api
