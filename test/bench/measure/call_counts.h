#pragma once

// What count-calls.so has seen since the process began, in all threads.
struct CallCounts {
  unsigned long sends;
  unsigned long receives;  // Only those that returned data.
  unsigned long allocations;
  unsigned long clock_reads;
};
