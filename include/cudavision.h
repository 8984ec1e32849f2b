/* What an application needs to read a buffer's results, and to run its own kernels on the frame.
 *
 * There is no library to link. These functions call into the plugin that GStreamer has loaded, so
 * a process holds one copy of it. They need neither CUDA's headers nor a driver, and any thread may
 * call them. A program that is built with this header works with every later plugin. */
#pragma once

/* In a .cu file CUDA 12 makes a macro of this name, which GLib takes for the attribute. */
#pragma push_macro("__noinline__")
#undef __noinline__
#include <gst/gst.h>
#pragma pop_macro("__noinline__")

G_BEGIN_DECLS

/* A frame in GPU memory, from cuv_gpu_frame_map(). Later plugins may add members at the end. */
typedef struct {
  struct CUctx_st *context;   /* The CUcontext of the memory and the stream. */
  struct CUstream_st *stream; /* A non-blocking CUstream, or cudaStream_t, which the plugin owns. */
  int device;                 /* The GPU's number, as cudaSetDevice() counts them. */
  int width, height, n_planes;
  struct {
    void *data;  /* The device address of the first pixel. */
    gsize pitch; /* Bytes from one row to the next. */
  } planes[4];
} CuvGpuFrame;

/* One of the buffer's results, or NULL. It has the name and the fields of its bus message, and also
 * `source`, the element's name. The caller frees it with gst_structure_free().
 *
 * `name` is an element's type, such as "cudalabel", or its name, or NULL for any. `index` counts
 * the results that match, from 0, in the order in which they were attached. */
static inline GstStructure *cuv_buffer_get_result(GstBuffer *buffer, const char *name, guint index);

/* Opens the buffer's frame, which `caps` describe, where it lies on the GPU.
 *
 * The rule: queue your work on the frame's `stream` before you unmap. It then runs after all that
 * the pipeline has queued for the frame, and before the frame is next changed or reused. Neither
 * call waits for the GPU, and you need not. Work on any other stream must first wait for `stream`,
 * and `stream` must wait for it before you unmap.
 *
 * `flags` is GST_MAP_READ, or GST_MAP_READWRITE to change pixels in place. That needs a writable
 * buffer, and gives it a copy, made on the GPU, if another buffer shares the pixels.
 *
 * The error is GST_RESOURCE_ERROR_NOT_FOUND if no cuda* element has left the frame on a GPU, as on
 * the CPU back end. Map the buffer in the usual way then. */
static inline const CuvGpuFrame *cuv_gpu_frame_map(GstBuffer *buffer, const GstCaps *caps,
                                                   GstMapFlags flags, GError **error);

/* Frees `frame`, even on failure. Call it before the buffer goes on. */
static inline gboolean cuv_gpu_frame_unmap(const CuvGpuFrame *frame, GError **error);

/* The rest is not for applications. The plugin hangs this table on one of its types. Members are
 * only ever added at the end, and `size` tells which ones a plugin has. */
typedef struct {
  gsize size;
  GstStructure *(*get_result)(GstBuffer *buffer, const char *name, guint index);
  const CuvGpuFrame *(*map)(GstBuffer *buffer, const GstCaps *caps, GstMapFlags flags,
                            GError **error);
  gboolean (*unmap)(const CuvGpuFrame *frame, GError **error);
} CuvEntryPoints;

#define CUV_ENTRY_POINTS_NAME "CuvEntryPoints"

/* NULL until the plugin is loaded, and until then no buffer has anything of ours. */
static inline const CuvEntryPoints *cuv_entry_points(void) {
  GType type = g_type_from_name(CUV_ENTRY_POINTS_NAME);
  return type ? (const CuvEntryPoints *)g_type_get_qdata(type, g_type_qname(type)) : NULL;
}

static inline GstStructure *cuv_buffer_get_result(GstBuffer *buffer, const char *name,
                                                  guint index) {
  const CuvEntryPoints *plugin = cuv_entry_points();
  return plugin ? plugin->get_result(buffer, name, index) : NULL;
}

static inline const CuvGpuFrame *cuv_gpu_frame_map(GstBuffer *buffer, const GstCaps *caps,
                                                   GstMapFlags flags, GError **error) {
  const CuvEntryPoints *plugin = cuv_entry_points();
  if (plugin)
    return plugin->map(buffer, caps, flags, error);
  g_set_error_literal(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                      "The frame is not on a GPU: the cudavision plugin is not loaded");
  return NULL;
}

static inline gboolean cuv_gpu_frame_unmap(const CuvGpuFrame *frame, GError **error) {
  g_return_val_if_fail(frame != NULL, FALSE);
  return cuv_entry_points()->unmap(frame, error);
}

G_END_DECLS
