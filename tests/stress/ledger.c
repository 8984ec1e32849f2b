#include "tests/stress/ledger.h"

#include "config.h"
#include "tests/support/backends.h"

#include <errno.h>
#include <glib-object.h>
#include <malloc.h>
#include <stdatomic.h>
#include <unistd.h>

#define NEVER G_MAXINT64

static _Atomic gint64 made, freed, calls_until_failure = NEVER;
static _Atomic FailureKind failure_kind;
static const char *_Atomic failed_call;

#if CUV_HAVE_CUDA
#include "cuda/driver.h"

/* Every argument of these calls goes in one of six integer registers, so one type serves all. */
#define WORDS guintptr a, guintptr b, guintptr c, guintptr d, guintptr e, guintptr f
typedef CUresult (*AnyCall)(WORDS);

typedef struct {
  const char *name;
  AnyCall real;
  gboolean makes, frees, changes_context, may_fail;
  gboolean acts_anyway; /* A wait that fails has still ended the work, and a pop has popped. */
} Entry;

static Entry describe(const char *name, GCallback real) {
  gboolean frees = g_regex_match_simple("Free|Destroy", name, 0, 0);
  return (Entry){.name = name,
                 .real = (AnyCall)real,
                 .makes = g_regex_match_simple("Alloc|Create", name, 0, 0),
                 .frees = frees,
                 .changes_context = g_str_has_suffix(name, "Current"),
                 .may_fail = !frees && !g_regex_match_simple("Release|Unload|Error", name, 0, 0),
                 .acts_anyway = g_regex_match_simple("Synchronize|Pop", name, 0, 0)};
}

static gboolean is_time_to_fail(const char *name) {
  if (calls_until_failure == NEVER)
    return FALSE;
  gint64 left = calls_until_failure--;
  if (left == 0)
    failed_call = name;
  return left == 0 || (left < 0 && failure_kind == FAIL_FOR_GOOD);
}

static CUresult intercept(const Entry *entry, WORDS) {
  gboolean fails = entry->may_fail &&
                   entry->changes_context == (failure_kind == FAIL_IN_CONTEXT_CHANGE) &&
                   is_time_to_fail(entry->name);
  if (fails && !entry->acts_anyway)
    return CUDA_ERROR_UNKNOWN;
  CUresult result = entry->real(a, b, c, d, e, f);
  if (result == CUDA_SUCCESS && entry->makes)
    made++;
  if (result == CUDA_SUCCESS && entry->frees)
    freed++;
  return fails ? CUDA_ERROR_UNKNOWN : result;
}

#define DEFINE_WRAPPER(name)                                                                       \
  static Entry entry_##name;                                                                       \
  static CUresult wrap_##name(WORDS) {                                                             \
    return intercept(&entry_##name, a, b, c, d, e, f);                                             \
  }
CUV_DRIVER_FUNCTIONS(DEFINE_WRAPPER)

#define INSTALL(name)                                                                              \
  entry_##name = describe(#name, (GCallback)cuv_driver.name);                                      \
  cuv_driver.name = (__typeof__(cuv_driver.name))(GCallback)wrap_##name;

void ledger_open(void) {
  if (cuv_driver_load(NULL)) {
    CUV_DRIVER_FUNCTIONS(INSTALL)
  }
}
#else
void ledger_open(void) {}
#endif

gint64 ledger_objects_made(void) {
  return made;
}

gint64 ledger_objects_held(void) {
  return made - freed;
}

void ledger_restart_without_caches(char **argv) {
  static const char tunables[] = "glibc.malloc.tcache_count=0";
  if (is_switched_on("CUV_TEST_BRIEF") || g_strcmp0(g_getenv("GLIBC_TUNABLES"), tunables) == 0)
    return;
  g_setenv("GLIBC_TUNABLES", tunables, TRUE);
  g_setenv("G_SLICE", "always-malloc", TRUE);
  execv("/proc/self/exe", argv);
  g_error("Cannot start again: %s", g_strerror(errno));
}

/* The sanitizers replace malloc, and supply this. */
__attribute__((weak, visibility("default"))) size_t
sanitizer_heap_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");

gint64 ledger_heap_bytes(void) {
  if (sanitizer_heap_bytes)
    return sanitizer_heap_bytes();
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

void ledger_assert_heap_is_flat(gint64 growth) {
  g_test_message("The heap grew by %" G_GINT64_FORMAT " bytes", growth);
  /* compute-sanitizer, which runs the brief suite, keeps a record of each launch there. */
  if (!is_switched_on("CUV_TEST_BRIEF"))
    g_assert_cmpint(growth, <, LEDGER_HEAP_SLACK);
}

void ledger_fail_after(int calls, FailureKind kind) {
  failed_call = NULL;
  failure_kind = kind;
  calls_until_failure = calls;
}

const char *ledger_failed_call(void) {
  return failed_call;
}

const char *ledger_stop_failing(void) {
  calls_until_failure = NEVER;
  return atomic_exchange(&failed_call, NULL);
}
