#include "fabric/listener.h"

#include "fabric/info_fields.h"
#include "ops/limits.h"

namespace rdl {

Listener::Listener(Runtime& runtime, PortPlan& plan, const Host& host)
    : host_(host),
      format_(plan.format()),
      key_(plan.key().begin(), plan.key().end()),
      port_(plan.open(runtime, EndpointKind::listener, *this)) {}

Listener::~Listener() { port_->detach(*this); }

InfoPointer Listener::info_for(Invitation& invitation) const {
  InfoPointer info = copy_info(&host_->info);
  set_source(*info, port_->link().name());
  set_destination(*info, format_.name_of(invitation.request.peer).bytes());
  info->handle = invitation.handle();
  return info;
}

bool Listener::on_connection_request(const ConnectionRequest& request, Bytes data) {
  if (!host_ || unanswered_.size() >= host_->backlog) return false;
  const auto invitation = std::make_shared<Invitation>(*this, request);
  unanswered_.emplace(invitation->handle(), invitation);
  const bool reported =
      guarded([&] {
        return host_->events.report_request(host_->handle, info_for(*invitation), data)
                   ? 0
                   : -FI_EAGAIN;
      }) == 0;
  if (!reported) retire(*invitation);
  return reported;
}

Invitation* Listener::find(const fid* handle) const {
  const auto found = unanswered_.find(handle);
  return found == unanswered_.end() ? nullptr : found->second.get();
}

void Listener::retire(Invitation& invitation) noexcept {
  invitation.listener = nullptr;
  unanswered_.erase(invitation.handle());
}

bool Listener::accept(Invitation& invitation, Terminal& terminal, Bytes data) {
  const bool accepted = port_->accept(invitation.request, terminal, data);
  retire(invitation);
  return accepted;
}

void Listener::reject(Invitation& invitation, Bytes data) {
  port_->reject(invitation.request, data);
  retire(invitation);
}

void Listener::turn_away(Invitation& invitation) noexcept {
  guarded([&] { port_->reject(invitation.request, {}); });
  retire(invitation);
}

void Listener::dismiss_host(Fabric& fabric) noexcept {
  host_.reset();
  for (auto next = unanswered_.begin(); next != unanswered_.end();) {
    const std::shared_ptr<Invitation> invitation = (next++)->second;
    if (invitation->has_endpoint) continue;
    guarded([&] { fabric.keep(invitation); });
    turn_away(*invitation);
  }
}

Bytes connection_data(const void* data, std::size_t length) {
  require(length <= connection_data_limit, FI_EINVAL,
          "the connection data is longer than FI_OPT_CM_DATA_SIZE");
  require(data || length == 0, FI_EINVAL, "the connection data is null");
  return bytes_at(data, length);
}

}  // namespace rdl
