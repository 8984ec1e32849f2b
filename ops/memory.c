#include "ops/memory.h"

/* A process that lacks this much is lost anyway. */
#define SMALL_BYTES (256 << 10)

static gboolean fail(gsize size, const char *purpose, GError **error) {
  return cuv_fail(error, CUV_ERROR_MEMORY, "No memory for %s: %" G_GSIZE_FORMAT " bytes are needed",
                  purpose, size);
}

void *cuv_allocate(gsize count, gsize size, const char *purpose, GError **error) {
  void *memory = g_try_malloc0_n(MAX(count, 1), size);
  if (!memory)
    fail(count * size, purpose, error);
  return memory;
}

gboolean cuv_check_room(gsize size, const char *purpose, GError **error) {
  if (size < SMALL_BYTES)
    return TRUE;
  void *untouched = g_try_malloc(size);
  if (!untouched)
    return fail(size, purpose, error);
  g_free(untouched);
  return TRUE;
}
