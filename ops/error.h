/* Why an operation failed. The message is shown to users, so it names the values or the call. */
#pragma once

#include <glib.h>

#define CUV_ERROR (cuv_error_quark())

typedef enum {
  CUV_ERROR_SETTINGS, /* The settings cannot work, or not on this frame. */
  CUV_ERROR_FRAME,    /* The buffer does not hold what its caps say, or is past a limit. */
  CUV_ERROR_NO_GPU,   /* No driver or no GPU, as opposed to one that fails. */
  CUV_ERROR_MEMORY,
  CUV_ERROR_DEVICE,
} CuvError;

GQuark cuv_error_quark(void);

/* Sets `error` and returns FALSE. The message is valid UTF-8, whatever names it quotes. */
gboolean cuv_fail(GError **error, CuvError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
