#pragma once

// The test program replaces malloc with one that counts and can fail, unless a sanitizer has.

#include <cstddef>

namespace api {

bool is_sanitized();

// Of this thread, so far.
std::size_t allocation_count();

// Makes one allocation of this thread fail: the one that follows that many more.
void fail_allocation_after(std::size_t successes);

// Calls that off, and tells whether it had happened.
bool end_allocation_failure();

}  // namespace api
