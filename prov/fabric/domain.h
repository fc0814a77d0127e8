#pragma once

#include <memory>
#include <vector>

#include "fabric/event_queue.h"
#include "fabric/fabric.h"
#include "ops/region.h"
#include "runtime/runtime.h"

namespace rdl {

class Domain final : public Object {
 public:
  Domain(Fabric& fabric, const fi_info& info, void* context);
  ~Domain() override;

  fid_domain* handle() { return &face_.c; }
  Fabric& fabric() const { return *fabric_; }
  std::uint32_t api_version() const { return fabric_->api_version(); }

  // A copy of what fi_domain was given. None of its attribute structs is null.
  const fi_info& info() const { return *info_; }

  // Its lock guards this domain and every object in it.
  Runtime& runtime() const { return *runtime_; }

  // The queue given to fi_domain_bind, or null.
  EventQueue* events() const { return events_.get(); }
  bool reports_registrations() const { return reports_registrations_; }

  RegionTable& regions() { return regions_; }

  void bind(fid& other, std::uint64_t flags) override;
  int control(int command, void* argument) override;

 private:
  Face<fid_domain> face_;
  Use<Fabric> fabric_;
  InfoPointer info_;
  std::shared_ptr<Runtime> runtime_;
  Use<EventQueue> events_;
  bool reports_registrations_ = false;
  RegionTable regions_;
};

}  // namespace rdl
