/* Wraps entries of the driver table, to count what reaches the driver and to make it fail. */
#pragma once

#include "tests/support/picture.h"

#include <stdatomic.h>

typedef struct {
  atomic_size_t bytes_up, bytes_down;
  atomic_int allocations; /* On the device, or pinned. */
  /* While set, these calls fail as the driver's own would. */
  atomic_bool launches_fail, device_is_full;
} Spy;

/* Starts from zero. The driver must be there, and idle. */
Spy *spy_start(void);

/* Sends frames through `chain`, which keeps their size in bytes, and asserts one upload
 * and one download (or none, if nothing maps) for each, and no allocation in steady state. */
void spy_assert_frugal(const char *chain, gboolean map_output);
