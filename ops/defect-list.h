/* The text file that lists a sensor's defective pixels, read as people and spreadsheets save it.
 * docs/elements/correct.md gives the rules. Errors name the file and the line. */
#pragma once

#include "ops/error.h"
#include "ops/sample.h"

#define CUV_MAX_DEFECT_LIST_BYTES (64 << 20)

typedef struct {
  char *name;
  GArray *pixels; /* Of CuvPixel, in the file's order. None is negative. */
  GArray *lines;  /* Of guint: each pixel's, from 1. */
} CuvDefectList;

CuvDefectList *cuv_defect_list_read(const char *path, GError **error);

/* Takes any bytes. `name` is for errors. */
CuvDefectList *cuv_defect_list_parse(const char *name, const void *bytes, gsize size,
                                     GError **error);

/* Fails if a pixel lies outside such a frame. */
gboolean cuv_defect_list_check(const CuvDefectList *list, int width, int height, GError **error);

void cuv_defect_list_free(CuvDefectList *list);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CuvDefectList, cuv_defect_list_free)
