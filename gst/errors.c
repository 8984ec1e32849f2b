#include "gst/errors.h"

#include "ops/error.h"

void cuv_post_error(gpointer element, const GError *error) {
  switch ((CuvError)error->code) {
  case CUV_ERROR_SETTINGS:
    GST_ELEMENT_ERROR(element, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
    break;
  case CUV_ERROR_FRAME:
    GST_ELEMENT_ERROR(element, STREAM, FORMAT, ("%s", error->message), (NULL));
    break;
  case CUV_ERROR_NO_GPU:
    GST_ELEMENT_ERROR(element, RESOURCE, NOT_FOUND, ("%s", error->message), (NULL));
    break;
  case CUV_ERROR_MEMORY:
    GST_ELEMENT_ERROR(element, RESOURCE, NO_SPACE_LEFT, ("%s", error->message), (NULL));
    break;
  case CUV_ERROR_DEVICE:
    GST_ELEMENT_ERROR(element, LIBRARY, FAILED, ("%s", error->message), (NULL));
    break;
  }
}

void cuv_post_warning(gpointer element, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *bytes = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *text = g_utf8_make_valid(bytes, -1);
  GST_ELEMENT_WARNING(element, RESOURCE, SETTINGS, ("%s", text), (NULL));
}
