#include "fabric/domain/domain.h"

#include "fabric/domain/triggers.h"
#include "fabric/info/info.h"
#include "fabric/info/parameters.h"

namespace rdl {
namespace {

std::shared_ptr<Runtime> runtime_for(const fi_info& info, const Settings& settings) {
  const bool is_automatic = enum_value(info.domain_attr->data_progress) == FI_PROGRESS_AUTO;
  if (enum_value(info.ep_attr->type) == FI_EP_MSG) {
    std::shared_ptr<Runtime> shared = Runtime::for_connections();
    if (is_automatic) shared->make_automatic();
    return shared;
  }
  if (is_automatic) return std::make_shared<Runtime>(Progress::automatic);
  const bool has_thread =
      settings.helper_thread || enum_value(info.domain_attr->control_progress) == FI_PROGRESS_AUTO;
  return std::make_shared<Runtime>(has_thread ? Progress::manual : Progress::unaided);
}

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info* info, void* context)
    : fid_(*this, FI_CLASS_DOMAIN, context),
      fabric_(fabric),
      info_(accept_info(fabric.api_version(), info)),
      settings_(read_settings()),
      runtime_(runtime_for(*info_, settings_)),
      triggers_(std::make_unique<Triggers>(group_)) {}

Domain::~Domain() {
  // Other domains may share the group, and with it the list of deferred tasks.
  const std::scoped_lock lock(group_);
  triggers_.reset();
}

void Domain::hand_over() const {
  runtime_->require_progress_thread();
  runtime_->hand_over();
}

GroupRef Domain::make_endpoint_group() {
  const std::scoped_lock lock(endpoints_mutex_);
  if (merges_endpoints_) return group_;
  if (endpoint_groups_.size() == endpoint_groups_.capacity()) {
    std::erase_if(endpoint_groups_, [](const auto& group) { return group.expired(); });
    endpoint_groups_.reserve(2 * endpoint_groups_.size());
  }
  GroupRef group(*runtime_);
  endpoint_groups_.push_back(group.weak());
  return group;
}

void Domain::merge_endpoints() {
  const std::scoped_lock lock(endpoints_mutex_);
  for (; !endpoint_groups_.empty(); endpoint_groups_.pop_back()) {
    if (auto group = endpoint_groups_.back().lock()) group_.merge(GroupRef(std::move(group)));
  }
  merges_endpoints_ = true;
}

EventQueue* Domain::events() const {
  const std::scoped_lock lock(events_mutex_);
  return events_.get();
}

EventQueue* Domain::registration_events() const {
  const std::scoped_lock lock(events_mutex_);
  return reports_registrations_ ? events_.get() : nullptr;
}

void Domain::bind(fid& other, std::uint64_t flags) {
  auto* queue = find_owner<EventQueue>(&other);
  require(queue, FI_EINVAL, "fi_domain_bind takes an event queue");
  require((flags & ~flag_reg_mr) == 0, FI_EBADFLAGS, "fi_domain_bind takes no flag but FI_REG_MR");
  const std::scoped_lock lock(events_mutex_);
  require(!events_, FI_EINVAL, "the domain already has an event queue");
  events_ = Ref(*queue);
  reports_registrations_ = flags != 0;
}

}  // namespace rdl
