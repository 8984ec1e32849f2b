/* Host memory whose amount follows a frame, a scene or a file. Lacking it is an error, where
 * g_malloc() would end the process. `purpose` completes "No memory for ...". */
#pragma once

#include "ops/error.h"

/* Zeroed, for g_free(). NULL means failure, even for a count of 0. */
void *cuv_allocate(gsize count, gsize size, const char *purpose, GError **error);

/* Asks first, for a library that is about to take so many bytes and cannot report failure. */
gboolean cuv_check_room(gsize size, const char *purpose, GError **error);
