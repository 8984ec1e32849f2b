#include "ops/error.h"

GQuark cuv_error_quark(void) {
  return g_quark_from_static_string("cuv-error");
}

gboolean cuv_fail(GError **error, CuvError code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(CUV_ERROR, code, format, arguments));
  va_end(arguments);
  return FALSE;
}
