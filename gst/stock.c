#include "gst/stock.h"

#include "cuda/device.h"
#include "ops/lock.h"

#define GST_USE_UNSTABLE_API
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

/* Stock elements compare context objects, not handles, so each context must have just one. This
 * holds a GWeakRef to each that we have met. */
static GMutex known_lock;
static GSList *known_contexts;

GstCaps *cuv_stock_caps(void) {
  return gst_caps_from_string(GST_VIDEO_CAPS_MAKE_WITH_FEATURES(
      CUV_STOCK_FEATURE, "{ RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, RGB, BGR, NV12, I420 }"));
}

gboolean cuv_stock_follows_uploader(GstPad *sink_pad) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(sink_pad);
  g_autoptr(GstElement) element = peer ? gst_pad_get_parent_element(peer) : NULL;
  GstElementFactory *factory = element ? gst_element_get_factory(element) : NULL;
  const char *name = factory ? GST_OBJECT_NAME(factory) : "";
  if (!g_str_equal(name, "queue"))
    return g_str_equal(name, "cudaupload");
  g_autoptr(GstPad) further = gst_element_get_static_pad(element, "sink");
  return cuv_stock_follows_uploader(further);
}

/* A new reference, or NULL. It also forgets the contexts that have gone. Under the lock. */
static GstCudaContext *find_known(void *handle) {
  for (GSList *node = known_contexts, *next; node; node = next) {
    next = node->next;
    GstCudaContext *context = g_weak_ref_get(node->data);
    if (context && gst_cuda_context_get_handle(context) == handle)
      return context;
    if (context) {
      gst_object_unref(context);
    } else {
      g_weak_ref_clear(node->data);
      g_free(node->data);
      known_contexts = g_slist_delete_link(known_contexts, node);
    }
  }
  return NULL;
}

static void add_known(GstCudaContext *context) {
  GWeakRef *reference = g_new(GWeakRef, 1);
  g_weak_ref_init(reference, context);
  known_contexts = g_slist_prepend(known_contexts, reference);
}

/* NULL if the library cannot use this driver. */
static GstCudaContext *context_of(CuvDevice *device) {
  CUV_HOLD(&known_lock);
  void *handle = cuv_cuda_device_context(device);
  GstCudaContext *context = find_known(handle);
  if (context || !gst_cuda_load_library())
    return context;
  context = gst_cuda_context_new_wrapped(handle, device->ordinal);
  if (!context)
    return NULL;
  /* The wrapper does not own the handle, and may outlive all our elements. */
  g_object_set_data_full(G_OBJECT(context), "cuv-device", cuv_device_ref(device),
                         (GDestroyNotify)cuv_device_unref);
  add_known(context);
  return context;
}

static CuvDevice *device_of(GstCudaContext *context, GError **error) {
  void *handle = gst_cuda_context_get_handle(context);
  g_mutex_lock(&known_lock);
  g_autoptr(GstObject) known = GST_OBJECT(find_known(handle));
  if (!known)
    add_known(context);
  g_mutex_unlock(&known_lock);
  return cuv_cuda_device_adopt(handle, gst_object_ref(context), gst_object_unref, error);
}

static GstCudaContext *context_held(GstElement *element, int ordinal) {
  GstCudaContext *context = NULL;
  g_autoptr(GstContext) offer = gst_element_get_context(element, GST_CUDA_CONTEXT_TYPE);
  if (offer)
    gst_cuda_handle_set_context(element, offer, ordinal, &context);
  return context;
}

static void ask_peer(GstElement *element, const char *pad_name) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, pad_name);
  g_autoptr(GstQuery) query = gst_query_new_context(GST_CUDA_CONTEXT_TYPE);
  GstContext *offer = NULL;
  if (gst_pad_peer_query(pad, query))
    gst_query_parse_context(query, &offer);
  if (offer)
    gst_element_set_context(element, offer);
}

/* The stock search, but for its last step, which would create a private context. */
static GstCudaContext *find_pipeline_context(GstElement *element, int ordinal) {
  static const char *const pads[] = {"src", "sink"};
  GstCudaContext *context = context_held(element, ordinal);
  for (gsize i = 0; !context && i < G_N_ELEMENTS(pads); i++) {
    ask_peer(element, pads[i]);
    context = context_held(element, ordinal);
  }
  if (context)
    return context;
  gst_element_post_message(
      element, gst_message_new_need_context(GST_OBJECT(element), GST_CUDA_CONTEXT_TYPE));
  return context_held(element, ordinal);
}

static void offer_context(GstElement *element, CuvDevice *device) {
  g_autoptr(GstObject) context = GST_OBJECT(context_of(device));
  if (!context)
    return;
  GstContext *offer = gst_context_new_cuda_context(GST_CUDA_CONTEXT(context));
  gst_element_set_context(element, offer);
  gst_element_post_message(element, gst_message_new_have_context(GST_OBJECT(element), offer));
}

CuvDevice *cuv_stock_open_device(GstElement *element, int ordinal, GError **error) {
  g_autoptr(GstObject) context =
      gst_cuda_load_library() ? GST_OBJECT(find_pipeline_context(element, ordinal)) : NULL;
  if (context)
    return device_of(GST_CUDA_CONTEXT(context), error);
  CuvDevice *device = cuv_cuda_device_open(ordinal, error);
  if (device)
    offer_context(element, device);
  return device;
}

gboolean cuv_stock_answer_query(GstElement *element, CuvDevice *device, GstQuery *query) {
  g_autoptr(GstObject) context = GST_OBJECT(context_of(device));
  return context && gst_cuda_handle_context_query(element, query, GST_CUDA_CONTEXT(context));
}

CuvDevice *cuv_stock_device_of(GstBuffer *buffer, GError **error) {
  GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
  if (!memory || !gst_is_cuda_memory(memory))
    return NULL;
  return device_of(GST_CUDA_MEMORY_CAST(memory)->context, error);
}

gboolean cuv_stock_map(GstBuffer *buffer, GstMapFlags flags, GstMapInfo *map, GError **error) {
  if (!gst_buffer_map(buffer, map, flags | GST_MAP_CUDA))
    return cuv_fail(error, CUV_ERROR_DEVICE, "Cannot map the buffer's CUDA memory");
#if GST_CHECK_VERSION(1, 24, 0)
  /* After the map, which may itself queue an upload. Before 1.24 memory has no stream. */
  gst_cuda_memory_sync(GST_CUDA_MEMORY_CAST(map->memory));
#endif
  return TRUE;
}

/* From 1.24 a stock consumer may release a buffer while its kernel still reads it. Memory from its
 * own pool carries its stream, so mapping it again waits for that. */
static GstBufferPool *ask_for_pool(GstPad *pad, GstCaps *caps, GstCudaContext *context) {
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  GstBufferPool *pool = NULL;
  if (gst_pad_peer_query(pad, query) && gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
  if (pool && GST_IS_CUDA_BUFFER_POOL(pool) && GST_CUDA_BUFFER_POOL(pool)->context == context)
    return pool;
  gst_clear_object(&pool);
  return gst_cuda_buffer_pool_new(context);
}

GstBufferPool *cuv_stock_open_pool(CuvDevice *device, GstPad *pad, GError **error) {
  g_autoptr(GstObject) context = GST_OBJECT(context_of(device));
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  GstVideoInfo info;
  if (!context || !caps || !gst_video_info_from_caps(&info, caps)) {
    cuv_fail(error, CUV_ERROR_DEVICE, "GStreamer's CUDA library cannot use our context");
    return NULL;
  }
  g_autoptr(GstBufferPool) pool = ask_for_pool(pad, caps, GST_CUDA_CONTEXT(context));
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, info.size, 0, 0);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE))
    return g_steal_pointer(&pool);
  cuv_fail(error, CUV_ERROR_MEMORY, "Cannot allocate CUDA memory for %dx%d %s frames", info.width,
           info.height, GST_VIDEO_INFO_NAME(&info));
  return NULL;
}
