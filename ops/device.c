#include "ops/device.h"

void *cuv_device_new(gsize size, const CuvDeviceClass *class, const CuvOperations *operations) {
  CuvDevice *device = g_malloc0(size);
  device->class = class;
  device->operations = operations;
  device->references = 1;
  return device;
}

CuvDevice *cuv_device_ref(CuvDevice *device) {
  g_atomic_int_inc(&device->references);
  return device;
}

gboolean cuv_device_try_ref(CuvDevice *device) {
  for (int count; (count = g_atomic_int_get(&device->references)) > 0;)
    if (g_atomic_int_compare_and_exchange(&device->references, count, count + 1))
      return TRUE;
  return FALSE;
}

void cuv_device_unref(CuvDevice *device) {
  if (!g_atomic_int_dec_and_test(&device->references))
    return;
  if (device->class->finalize)
    device->class->finalize(device);
  g_free(device);
}
