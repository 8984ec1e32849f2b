#include "ops/file.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

gboolean cuv_file_fail(GError **error, const char *path, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  return cuv_fail(error, CUV_ERROR_SETTINGS, "%s: %s", path, cause);
}

gboolean cuv_file_size(const char *path, gint64 *size, GError **error) {
  GStatBuf status;
  if (g_stat(path, &status) != 0)
    return cuv_file_fail(error, path, "%s", g_strerror(errno));
  if (!S_ISREG(status.st_mode))
    return cuv_file_fail(error, path, "not a regular file");
  *size = status.st_size;
  return TRUE;
}

gboolean cuv_file_check_writable(const char *path, GError **error) {
  g_autofree char *folder = g_path_get_dirname(path);
  g_autofree char *inside = g_build_filename(folder, ".", NULL);
  if (g_access(inside, W_OK | X_OK) != 0)
    return cuv_file_fail(error, path, "cannot write to its folder: %s", g_strerror(errno));
  gint64 size;
  return !g_file_test(path, G_FILE_TEST_EXISTS) || cuv_file_size(path, &size, error);
}

gboolean cuv_file_write(const char *path, const void *bytes, gsize size, GError **error) {
  g_autoptr(GError) cause = NULL;
  if (!cuv_file_check_writable(path, error))
    return FALSE;
  return g_file_set_contents_full(path, bytes, size,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  0666, &cause) ||
         cuv_file_fail(error, path, "%s", cause->message);
}
