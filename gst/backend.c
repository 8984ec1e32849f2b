#include "gst/backend.h"

#include "cpu/device.h"
#include "gst/frame.h"
#include "gst/stock.h"

static void explain_fallback(GstElement *element, const GError *reason) {
  static gint told_of_no_gpu;
  if (reason->code != CUV_ERROR_NO_GPU) {
    GST_ELEMENT_WARNING(element, LIBRARY, INIT,
                        ("The GPU cannot be used, so the CPU is: %s", reason->message), (NULL));
  } else if (g_atomic_int_compare_and_exchange(&told_of_no_gpu, FALSE, TRUE)) {
    /* Of an info message, gst-launch-1.0 prints only the debug text. */
    g_autofree char *text = g_strconcat("Running on the CPU: ", reason->message, NULL);
    GST_ELEMENT_INFO(element, RESOURCE, NOT_FOUND, ("%s", text), ("%s", text));
  }
}

CuvDevice *cuv_backend_open(GstElement *element, const CuvBackendChoice *choice, GError **error) {
  if (choice->backend != CUV_BACKEND_CPU) {
    g_autoptr(GError) reason = NULL;
    CuvDevice *gpu = cuv_stock_open_device(element, choice->cuda_device_id, &reason);
    if (gpu)
      return gpu;
    if (choice->backend == CUV_BACKEND_CUDA || reason->code == CUV_ERROR_SETTINGS) {
      g_propagate_prefixed_error(error, g_steal_pointer(&reason), "Cannot use the GPU: ");
      return NULL;
    }
    explain_fallback(element, reason);
  }
  return cuv_cpu_device_new(cuv_cpu_best_level());
}

CuvDevice *cuv_backend_of_buffer(const CuvBackendChoice *choice, GstBuffer *buffer,
                                 GError **error) {
  const CuvFrame *frame = cuv_frame_in(buffer);
  g_autoptr(CuvDevice) device =
      frame ? cuv_device_ref(frame->family->device) : cuv_stock_device_of(buffer, error);
  if (!device || device->class->is_host ||
      (choice->cuda_device_id >= 0 && choice->cuda_device_id != device->ordinal))
    return NULL;
  return g_steal_pointer(&device);
}
