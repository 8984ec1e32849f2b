#include "elements/correct-sensor.h"

#include "ops/image-file.h"

const char *cuv_sensor_part_name(CuvSensorPart part) {
  return (const char *[CUV_PART_COUNT]){"dark", "flat", "defects"}[part];
}

static void forget_part(CuvSensor *sensor, CuvSensorPart part) {
  g_clear_pointer(&sensor->correction, cuv_correction_free);
  sensor->is_captured[part] = FALSE;
  if (part == CUV_PART_DEFECTS) {
    g_clear_pointer(&sensor->defects, cuv_defect_list_free);
  } else {
    g_clear_pointer(&sensor->images[part], g_free);
    g_clear_pointer(&sensor->image_names[part], g_free);
  }
}

static gboolean read_part(CuvSensor *sensor, CuvSensorPart part, const char *path, GError **error) {
  if (part == CUV_PART_DEFECTS) {
    sensor->defects = cuv_defect_list_read(path, error);
    return sensor->defects != NULL;
  }
  sensor->image_names[part] = g_strdup(path);
  sensor->images[part] = cuv_image_file_read(path, error);
  return sensor->images[part] != NULL;
}

gboolean cuv_sensor_read(CuvSensor *sensor, const CuvSensorFiles *files, gboolean again,
                         GError **error) {
  for (CuvSensorPart part = 0; part < CUV_PART_COUNT; part++) {
    gboolean was_set = sensor->changes[part] != files->changes[part];
    if (!was_set && (!again || sensor->is_captured[part]))
      continue;
    forget_part(sensor, part);
    if (files->paths[part] && !read_part(sensor, part, files->paths[part], error))
      return FALSE;
    sensor->changes[part] = files->changes[part];
  }
  return TRUE;
}

static CuvCorrection *new_correction(const CuvSensor *sensor, const CuvImage *frame,
                                     GError **error) {
  CuvCalibration calibration = {.dark = sensor->images[CUV_PART_DARK],
                                .flat = sensor->images[CUV_PART_FLAT],
                                .dark_name = sensor->image_names[CUV_PART_DARK],
                                .flat_name = sensor->image_names[CUV_PART_FLAT]};
  if (sensor->defects) {
    if (!cuv_defect_list_check(sensor->defects, frame->width, frame->height, error))
      return NULL;
    calibration.defects = (const CuvPixel *)sensor->defects->pixels->data;
    calibration.n_defects = sensor->defects->pixels->len;
  }
  return cuv_correction_new(&calibration, frame, error);
}

const CuvCorrection *cuv_sensor_correction(CuvSensor *sensor, const CuvImage *frame,
                                           GError **error) {
  if (!sensor->correction || !cuv_correction_suits(sensor->correction, frame)) {
    g_clear_pointer(&sensor->correction, cuv_correction_free);
    sensor->correction = new_correction(sensor, frame, error);
  }
  return sensor->correction;
}

gboolean cuv_sensor_adopt(CuvSensor *sensor, CuvSensorPart part, CuvImage *image, const char *path,
                          GError **error) {
  CuvSensor changed = *sensor;
  changed.images[part] = image;
  changed.image_names[part] = g_strconcat("The captured ", cuv_sensor_part_name(part), NULL);
  changed.is_captured[part] = TRUE;
  changed.correction = new_correction(&changed, image, error);
  if (!changed.correction || (path && !cuv_image_file_write(path, image, error))) {
    forget_part(&changed, part);
    return FALSE;
  }
  forget_part(sensor, part);
  *sensor = changed;
  return TRUE;
}

void cuv_sensor_clear(CuvSensor *sensor) {
  for (CuvSensorPart part = 0; part < CUV_PART_COUNT; part++)
    forget_part(sensor, part);
}
