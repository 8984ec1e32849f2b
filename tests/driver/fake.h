/* A stand-in for libcuda.so.1 that tests memory, ordering and failure with no GPU. Device memory is
 * separate, and cannot be reached through its addresses. Queued work is put off until something
 * waits for it, so a missing wait gives stale data every time. Kernels are accepted and never run.
 *
 * The test program is linked with that library's soname, so the loader takes it for the driver. */
#pragma once

#include <glib.h>

/* Makes the call after the next `calls` fail, counting those that the product must check: all but
 * the ones that free. A negative number stops that. */
void fake_driver_fail_after(int calls);

/* The name of the call that was made to fail, or NULL. */
const char *fake_driver_failed_call(void);

/* Allocations, streams, events, modules and context references. */
int fake_driver_live_objects(void);

/* The most that any stream has had of kernels that were launched and not yet waited for. */
int fake_driver_most_kernels_queued(void);
