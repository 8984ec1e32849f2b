#include "ops/error.h"

GQuark cuv_error_quark(void) {
  return g_quark_from_static_string("cuv-error");
}

gboolean cuv_fail(GError **error, CuvError code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *bytes = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *text = g_utf8_make_valid(bytes, -1);
  g_set_error_literal(error, CUV_ERROR, code, text);
  return FALSE;
}
