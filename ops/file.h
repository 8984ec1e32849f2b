/* Files that users name. Every error is CUV_ERROR_SETTINGS, and names the file. */
#pragma once

#include "ops/error.h"

/* Sets `error` to "PATH: ..." and returns FALSE. */
gboolean cuv_file_fail(GError **error, const char *path, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Fails unless `path` is a regular file: a pipe or a device might never end. */
gboolean cuv_file_size(const char *path, gint64 *size, GError **error);

/* Fails if cuv_file_write() is bound to, so that no work is spent on what cannot be saved. */
gboolean cuv_file_check_writable(const char *path, GError **error);

/* Readers see the old file or the whole new one, even after a power cut. */
gboolean cuv_file_write(const char *path, const void *bytes, gsize size, GError **error);
