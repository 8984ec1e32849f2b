/* What cudacorrect knows of its sensor: files, captured frames, and the correction made from them.
 * One thread at a time may use it. */
#pragma once

#include "ops/correct.h"
#include "ops/defect-list.h"

typedef enum {
  CUV_PART_DARK,
  CUV_PART_FLAT,
  CUV_PART_DEFECTS,
  CUV_PART_COUNT
} CuvSensorPart;

/* The element's properties. The paths are borrowed, and NULL if unset. */
typedef struct {
  char *paths[CUV_PART_COUNT];
  guint changes[CUV_PART_COUNT]; /* How often each was set. */
} CuvSensorFiles;

/* Starts from {0}. */
typedef struct {
  CuvImage *images[CUV_PART_DEFECTS]; /* The dark and the flat. */
  char *image_names[CUV_PART_DEFECTS];
  CuvDefectList *defects;
  gboolean is_captured[CUV_PART_COUNT];
  guint changes[CUV_PART_COUNT]; /* Those that the parts are up to date with. */
  CuvCorrection *correction;
} CuvSensor;

/* The name of the part's property. */
const char *cuv_sensor_part_name(CuvSensorPart part);

/* Reads the files that were set since they were last read, or with `again` all that no capture has
 * replaced. */
gboolean cuv_sensor_read(CuvSensor *sensor, const CuvSensorFiles *files, gboolean again,
                         GError **error);

/* It lasts until the sensor next changes. */
const CuvCorrection *cuv_sensor_correction(CuvSensor *sensor, const CuvImage *frame,
                                           GError **error);

/* Takes `image`, saves it if there is a `path`, and uses it. On failure nothing has changed. */
gboolean cuv_sensor_adopt(CuvSensor *sensor, CuvSensorPart part, CuvImage *image, const char *path,
                          GError **error);

void cuv_sensor_clear(CuvSensor *sensor);
