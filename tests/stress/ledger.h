/* Keeps account of what a process holds, and makes calls to the driver fail. It wraps every entry
 * of the driver table, so it works on the real driver and on the fake one. */
#pragma once

#include <glib.h>

/* Call it once, before any pipeline runs. Without a driver, all the driver's counts stay at 0. */
void ledger_open(void);

/* Of allocations on the device or pinned, streams and events. */
gint64 ledger_objects_made(void);
gint64 ledger_objects_held(void);

/* In bytes. What allocators keep at hand comes and goes by less than this. */
#define LEDGER_HEAP_SLACK (64 << 10)

/* The blocks that the C library and GLib keep at hand for each thread count as in use, and would
 * hide megabytes. Only a new process can do without them. Call this first. */
void ledger_restart_without_caches(char **argv);
/* Over all threads, and with what the driver keeps there. */
gint64 ledger_heap_bytes(void);
/* `growth` is in bytes. */
void ledger_assert_heap_is_flat(gint64 growth);

typedef enum {
  FAIL_ONCE,
  FAIL_FOR_GOOD,          /* Every later call fails too, as when a context is lost. */
  FAIL_IN_CONTEXT_CHANGE, /* Once, and counting only the pushes and pops round other calls. */
} FailureKind;

/* Fails the call after the next `calls`. Those that free or name an error never fail. */
void ledger_fail_after(int calls, FailureKind kind);
/* The name of the first call that failed, or NULL. */
const char *ledger_failed_call(void);
/* Returns the same. */
const char *ledger_stop_failing(void);
