#include "api/support/two_hosts.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "api/support/network.h"

namespace api {
namespace {

int new_namespace() {
  enter_own_network();
  configure_network("echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad");
  const int handle = open("/proc/thread-self/ns/net", O_RDONLY);  // `ip` inherits it.
  expect(handle >= 0);
  return handle;
}

void run_ip(const std::string& lines) { configure_network("echo '" + lines + "' | ip -batch -"); }

void await_carriers(const std::string& side) {
  await_carrier(side + "1");
  await_carrier(side + "2");
}

}  // namespace

TwoHosts::TwoHosts() : far_(new_namespace()), near_(new_namespace()) {
  const std::string there = " netns /proc/self/fd/" + std::to_string(far_) + "\n";
  configure("link add name near1 up type veth peer name far1" + there +
                "link add name near2 up type veth peer name far2" + there,
            "link set far1 up\n link set far2 up");
  await_carriers("near");
  on_far([] { await_carriers("far"); });
}

TwoHosts::~TwoHosts() {
  close(far_);
  close(near_);
}

void TwoHosts::on_far(const std::function<void()>& action) const {
  expect_ok(setns(far_, CLONE_NEWNET));
  action();
  expect_ok(setns(near_, CLONE_NEWNET));
}

void TwoHosts::configure(const std::string& near, const std::string& far) const {
  run_ip(near);
  on_far([&] { run_ip(far); });
}

}  // namespace api
