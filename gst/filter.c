/* GstBaseTransform negotiates for us, but never sees a transform function: generate_output does
 * the work, since only the memory of each buffer tells how to read it and what to pass on. */
#include "gst/filter.h"

#include "gst/errors.h"
#include "gst/metas.h"
#include "gst/pool.h"
#include "gst/stock.h"
#include "gst/stream.h"
#include "gst/workspace.h"
#include "ops/transpose.h"

/* Room for any element's settings. */
typedef gint64 Settings[256];

typedef struct {
  /* Under the object lock. */
  CuvBackendChoice choice;
  Settings next_settings;
  CuvDevice *device; /* The workspace's, for other threads. */

  /* Only the streaming thread changes these, under the object lock. */
  CuvShape shape;
  CuvVideo in, out;

  /* The streaming thread's own. */
  CuvBackendChoice choice_in_use;
  Settings settings;
  GPtrArray *texts; /* Those that `settings` points to. */
  CuvWorkspace *workspace;
  gboolean negotiated, out_is_stock;
  guint64 frames;
} CuvFilterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(CuvFilter, cuv_filter, GST_TYPE_BASE_TRANSFORM)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS(cuv_filter_parent_class)

static CuvFilterPrivate *private_of(gpointer filter) {
  return cuv_filter_get_instance_private(filter);
}

CUV_DEFINE_ENUM(backend_type, "CuvBackend",
                {CUV_BACKEND_AUTO, "The GPU if one works, else the CPU", "auto"},
                {CUV_BACKEND_CUDA, "The GPU, or an error", "cuda"},
                {CUV_BACKEND_CPU, "The CPU", "cpu"})

static const CuvOption backend_options[] = {
    {"backend", CUV_OPTION_ENUM, CUV_PLACE(CuvBackendChoice, backend),
     .help = "Where the work runs. It never switches in mid-stream", .enum_type = backend_type,
     .read_at_start = TRUE},
    {"cuda-device-id", CUV_OPTION_INT, CUV_PLACE(CuvBackendChoice, cuda_device_id), -1, G_MAXINT,
     -1, "The GPU's number; -1 is the pipeline's, or the first that works", .read_at_start = TRUE},
    {0},
};

void *cuv_filter_lock_settings(CuvFilter *self) {
  GST_OBJECT_LOCK(self);
  return private_of(self)->next_settings;
}

void cuv_filter_unlock_settings(CuvFilter *self) {
  GST_OBJECT_UNLOCK(self);
}

static void *choice_of(GObject *element) {
  return &private_of(element)->choice;
}

static void *next_settings_of(GObject *element) {
  return private_of(element)->next_settings;
}

void cuv_filter_class_add_options(CuvFilterClass *class, const CuvOption *options,
                                  gsize settings_size) {
  g_assert(settings_size <= sizeof(Settings));
  class->settings_size = settings_size;
  cuv_options_install(G_OBJECT_CLASS(class), options, next_settings_of);
}

/* Negotiation and caps queries transform caps several times, and would find no answer if a property
 * changed in between. So each thread holds to one shape until it is done. */
typedef struct HeldShape {
  const CuvFilter *filter;
  CuvShape shape;
  const struct HeldShape *outer; /* Of an element whose query led here. */
} HeldShape;

static _Thread_local const HeldShape *held_shapes;

static void hold_shape(HeldShape *held, const CuvFilter *filter, CuvShape shape) {
  *held = (HeldShape){filter, shape, held_shapes};
  held_shapes = held;
}

static void release_shape(HeldShape *held) {
  held_shapes = held->outer;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HeldShape, release_shape)

/* Unless this thread holds one, it is the shape of frames to come. */
static CuvShape current_shape(CuvFilter *self) {
  for (const HeldShape *held = held_shapes; held; held = held->outer)
    if (held->filter == self)
      return held->shape;
  CuvShape shape = CUV_FILTER_GET_CLASS(self)->shape(cuv_filter_lock_settings(self));
  cuv_filter_unlock_settings(self);
  return shape;
}

/* Due on the streaming thread wherever the base class may negotiate, which is before each frame
 * too. It holds the new settings' shape, so a frame's caps always match them. */
static void take_up_settings(CuvFilter *self, HeldShape *held) {
  CuvFilterPrivate *private = private_of(self);
  CuvFilterClass *class = CUV_FILTER_GET_CLASS(self);
  CuvShape old = private->shape;
  GST_OBJECT_LOCK(self);
  memcpy(private->settings, private->next_settings, class->settings_size);
  g_clear_pointer(&private->texts, g_ptr_array_unref);
  private->texts = cuv_options_hold_texts(G_OBJECT(self));
  private->shape = class->shape(private->settings);
  GST_OBJECT_UNLOCK(self);
  hold_shape(held, self, private->shape);
  if (!cuv_shape_same_caps(&old, &private->shape))
    gst_base_transform_reconfigure_src(GST_BASE_TRANSFORM(self));
}

static CuvDevice *current_device(gpointer self) {
  GST_OBJECT_LOCK(self);
  CuvDevice *device = private_of(self)->device ? cuv_device_ref(private_of(self)->device) : NULL;
  GST_OBJECT_UNLOCK(self);
  return device;
}

/* Takes `workspace`, which is NULL to stop. */
static void set_workspace(gpointer self, CuvWorkspace *workspace) {
  CuvFilterPrivate *private = private_of(self);
  GST_OBJECT_LOCK(self);
  private->device = workspace ? workspace->worker->device : NULL;
  GST_OBJECT_UNLOCK(self);
  g_clear_pointer(&private->workspace, cuv_workspace_free);
  private->workspace = workspace;
}

static gboolean use_device(gpointer self, CuvDevice *device, GError **error) {
  CuvWorkspace *workspace = cuv_workspace_new(self, device, error);
  if (workspace)
    set_workspace(self, workspace);
  return workspace != NULL;
}

static gboolean start(GstBaseTransform *transform) {
  CuvFilterPrivate *private = private_of(transform);
  g_autoptr(GError) error = NULL;
  GST_OBJECT_LOCK(transform);
  private->choice_in_use = private->choice;
  GST_OBJECT_UNLOCK(transform);
  private->frames = 0;
  g_autoptr(CuvDevice) device =
      cuv_backend_open(GST_ELEMENT(transform), &private->choice_in_use, &error);
  if (device && use_device(transform, device, &error))
    return TRUE;
  cuv_post_error(transform, error);
  return FALSE;
}

static gboolean stop(GstBaseTransform *transform) {
  CuvFilterPrivate *private = private_of(transform);
  set_workspace(transform, NULL);
  private->negotiated = FALSE;
  return TRUE;
}

static GstCaps *transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter) {
  CuvFilterPrivate *private = private_of(transform);
  GST_OBJECT_LOCK(transform);
  gboolean may_use_gpu = private->device ? !private->device->class->is_host
                                         : private->choice.backend != CUV_BACKEND_CPU;
  GST_OBJECT_UNLOCK(transform);
  CuvShape shape = current_shape(CUV_FILTER(transform));
  g_autoptr(GstCaps) other = cuv_shape_transform_caps(&shape, direction, caps, may_use_gpu);
  if (direction == GST_PAD_SRC && may_use_gpu && cuv_stock_follows_uploader(transform->sinkpad)) {
    g_autoptr(GstCaps) stock = cuv_stock_caps();
    gst_caps_take(&other, gst_caps_intersect_full(other, stock, GST_CAPS_INTERSECT_FIRST));
  }
  return filter ? gst_caps_intersect_full(filter, other, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer(&other);
}

static GstCaps *fixate_caps(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                            GstCaps *other) {
  CuvShape shape = current_shape(CUV_FILTER(transform));
  return cuv_shape_fixate(&shape, caps, other);
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in_caps, GstCaps *out_caps) {
  CuvFilterPrivate *private = private_of(transform);
  g_autoptr(GError) error = NULL;
  CuvVideo in, out;
  private->negotiated =
      cuv_video_from_caps(&in, in_caps, &error) && cuv_video_from_caps(&out, out_caps, &error);
  if (!private->negotiated) {
    cuv_post_error(transform, error);
    return FALSE;
  }
  GST_OBJECT_LOCK(transform);
  private->in = in;
  private->out = out;
  GST_OBJECT_UNLOCK(transform);
  private->out_is_stock = cuv_caps_are_stock(out_caps, 0);
  cuv_workspace_forget_caps(private->workspace);
  return TRUE;
}

/* We answer alone. Passing on a sink's offer of crop metas would get us uncropped frames. */
static gboolean propose_allocation(GstBaseTransform *transform, GstQuery *decided,
                                   GstQuery *query) {
  g_autoptr(CuvDevice) device = current_device(transform);
  GstCaps *caps;
  gboolean wants_pool;
  CuvVideo video;
  gst_query_parse_allocation(query, &caps, &wants_pool);
  if (!device || !caps || !cuv_video_from_caps(&video, caps, NULL))
    return FALSE;
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  /* A stock producer makes its own pool, in the context that we share. */
  if (cuv_caps_are_stock(caps, 0))
    return TRUE;

  g_autoptr(GstBufferPool) pool = wants_pool ? cuv_pool_new(device, GST_ELEMENT(transform)) : NULL;
  if (pool) {
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, caps, video.info.size, 0, 0);
    gst_buffer_pool_set_config(pool, config);
  }
  /* We hold one buffer at most, and only during the chain function. */
  gst_query_add_allocation_pool(query, pool, video.info.size, 1, 0);
  return TRUE;
}

static gboolean handle_query(GstBaseTransform *transform, GstPadDirection direction,
                             GstQuery *query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT) {
    g_autoptr(CuvDevice) device = current_device(transform);
    if (device && !device->class->is_host &&
        cuv_stock_answer_query(GST_ELEMENT(transform), device, query))
      return TRUE;
  }
  g_auto(HeldShape) held;
  /* The base class negotiates before it answers this one, which comes on the streaming thread. */
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION && direction == GST_PAD_SINK)
    take_up_settings(CUV_FILTER(transform), &held);
  else
    hold_shape(&held, CUV_FILTER(transform), current_shape(CUV_FILTER(transform)));
  return PARENT_CLASS->query(transform, direction, query);
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  g_autoptr(GError) error = NULL;
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    g_auto(HeldShape) held;
    take_up_settings(CUV_FILTER(transform), &held);
    return PARENT_CLASS->sink_event(transform, event);
  }
  /* The last frames' kernels may fail with no later frame to notice it. */
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS &&
      !cuv_worker_finish(private_of(transform)->workspace->worker, &error))
    cuv_post_error(transform, error);
  return PARENT_CLASS->sink_event(transform, event);
}

static GstEvent *follow_pointer(gpointer self, GstEvent *event) {
  CuvFilterPrivate *private = private_of(self);
  double x, y;
  if (!gst_navigation_event_get_coordinates(event, &x, &y))
    return event;
  GST_OBJECT_LOCK(self);
  cuv_unorient_point(private->shape.orientation, &x, &y, private->in.info.width,
                     private->in.info.height);
  GST_OBJECT_UNLOCK(self);
  event = gst_event_make_writable(event);
  gst_navigation_event_set_coordinates(event, x, y);
  return event;
}

static gboolean src_event(GstBaseTransform *transform, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_NAVIGATION)
    event = follow_pointer(transform, event);
  return cuv_stream_absorb_qos(transform, event);
}

static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean is_discont,
                                         GstBuffer *buffer) {
  cuv_stream_follow_controls(transform, buffer);
  g_auto(HeldShape) held;
  take_up_settings(CUV_FILTER(transform), &held);
  return PARENT_CLASS->submit_input_buffer(transform, is_discont, buffer);
}

/* Kernels in two contexts in turn cost more than the whole chain, so we move to the buffer's. */
static gboolean follow_buffer(CuvFilter *self, GstBuffer *buffer, GError **error) {
  CuvFilterPrivate *private = private_of(self);
  if (private->device->class->is_host)
    return TRUE;
  g_autoptr(CuvDevice) device = cuv_backend_of_buffer(&private->choice_in_use, buffer, error);
  if (!device)
    return *error == NULL;
  return device == private->device || use_device(self, device, error);
}

/* Whether downstream can read the input's memory under our caps, with no video meta to help. */
static gboolean can_pass_on(const CuvFilterPrivate *private, const CuvAccess *input,
                            GstBuffer *arrived, const CuvLayout *layout) {
  if (private->out_is_stock)
    return input->kind == CUV_ACCESS_STOCK;
  return input->kind == CUV_ACCESS_FRAME &&
         !cuv_frame_is_mapped_for_writing(cuv_frame_in(input->buffer)) &&
         (input->buffer != arrived || cuv_layout_equal(layout, &private->out.layout));
}

/* The buffers that one frame's work has open. */
typedef struct {
  CuvAccess input, output, original;
  CuvLayout layout; /* Of the input as it arrived. */
  CuvOriginalUse original_use;
} Frames;

static void frames_clear(Frames *frames) {
  cuv_access_clear(&frames->original);
  cuv_access_clear(&frames->output);
  cuv_access_clear(&frames->input);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Frames, frames_clear)

static gboolean open_original(const CuvFilterPrivate *private, GstBuffer *buffer, CuvAccess *access,
                              GError **error) {
  const CuvOriginal *original = cuv_buffer_get_original(buffer);
  const GstVideoInfo *in = &private->in.info;
  if (!original || original->video.info.width != in->width ||
      original->video.info.height != in->height)
    return cuv_fail(
        error, CUV_ERROR_SETTINGS,
        "measure=original found no original of this %dx%d frame. It needs cudabilateral "
        "keep-original=true upstream, with no turning, scaling or cropping in between",
        in->width, in->height);
  return cuv_workspace_open_original(private->workspace, original, access, error);
}

static gboolean open_inputs(const CuvFilterPrivate *private, CuvJob *job, GstBuffer *buffer,
                            Frames *frames, GError **error) {
  gboolean keep = private->shape.passes_frame || frames->original_use == CUV_ORIGINAL_KEEP;
  job->in = &frames->input.image;
  job->original = frames->original_use == CUV_ORIGINAL_READ ? &frames->original.image : NULL;
  return cuv_video_locate(&private->in, buffer, &frames->layout, &job->visible, error) &&
         cuv_workspace_open_input(private->workspace, &private->in, buffer, &frames->layout, keep,
                                  &frames->input, error) &&
         (!job->original || open_original(private, buffer, &frames->original, error));
}

/* A frame that is passed on needs no output, unless it must be copied into other memory. */
static gboolean open_output(CuvFilter *self, CuvJob *job, GstBuffer *buffer, Frames *frames,
                            GError **error) {
  const CuvFilterPrivate *private = private_of(self);
  gboolean passes_frame = private->shape.passes_frame;
  if (passes_frame && can_pass_on(private, &frames->input, buffer, &frames->layout))
    return TRUE;
  GstPad *stock_pad = private->out_is_stock ? GST_BASE_TRANSFORM_SRC_PAD(self) : NULL;
  if (!cuv_workspace_open_output(private->workspace, &private->out, stock_pad, &frames->output,
                                 error))
    return FALSE;
  if (passes_frame) {
    const CuvOrientation unturned = {0};
    return cuv_transpose(job->worker, unturned, job->in, &frames->output.image, error);
  }
  job->out = &frames->output.image;
  return TRUE;
}

static gboolean run_job(CuvFilter *self, CuvJob *job, GstBuffer *buffer, Frames *frames,
                        GError **error) {
  const CuvFilterPrivate *private = private_of(self);
  return open_inputs(private, job, buffer, frames, error) &&
         open_output(self, job, buffer, frames, error) &&
         CUV_FILTER_GET_CLASS(self)->process(self, job, error) &&
         cuv_workspace_end_frame(private->workspace, &frames->input, &frames->output, error);
}

/* Newer GStreamers make a copy hold its pooled source, which here is to hold the copy. */
static GstBuffer *share_memory(GstBuffer *buffer) {
  GstBuffer *copy = gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, 0, -1);
  GstParentBufferMeta *source = gst_buffer_get_parent_buffer_meta(copy);
  if (source)
    gst_buffer_remove_meta(copy, &source->parent);
  return copy;
}

/* `input` is NULL if it has become the output. That cannot hold itself, so its memory is shared. */
static void attach_original(GstBuffer *output, GstBuffer *input, const CuvVideo *video,
                            const CuvLayout *layout) {
  g_autoptr(GstBuffer) kept = input ? gst_buffer_ref(input) : share_memory(output);
  cuv_buffer_add_original(output, &(CuvOriginal){kept, *video, *layout});
}

/* Takes `buffer`. What goes on is the new output, or else the input or its staged copy. */
static GstBuffer *make_output(const CuvFilterPrivate *private, const CuvJob *job, GstBuffer *buffer,
                              Frames *frames) {
  const CuvLayout *layout = frames->input.buffer == buffer ? &frames->layout : &private->in.layout;
  CuvAccess *outgoing = frames->output.buffer ? &frames->output : &frames->input;
  GstBuffer *made = g_steal_pointer(&outgoing->buffer);
  if (made != buffer) {
    CuvMetaRoute route = {&private->shape, &private->in.info, &private->out.info, job->visible};
    cuv_forward_metas(&route, buffer, made);
  }
  gst_buffer_unref(buffer);
  made = gst_buffer_make_writable(made);
  if (frames->original_use == CUV_ORIGINAL_KEEP)
    attach_original(made, frames->input.buffer, &private->in, layout);
  return made;
}

/* Takes `buffer`. */
static GstBuffer *process_buffer(CuvFilter *self, GstBuffer *buffer, GError **error) {
  CuvFilterPrivate *private = private_of(self);
  CuvFilterClass *class = CUV_FILTER_GET_CLASS(self);
  g_autoptr(GstBuffer) input = buffer;
  g_auto(Frames) frames = {.original_use = CUV_ORIGINAL_UNUSED};
  if (class->original_use)
    frames.original_use = class->original_use(private->settings);
  if (!follow_buffer(self, input, error))
    return NULL;

  CuvJob job = {.worker = private->workspace->worker,
                .settings = private->settings,
                .info = &private->in.info,
                .frame = private->frames++};
  gboolean done = run_job(self, &job, input, &frames, error);
  G_GNUC_UNUSED g_autoptr(CuvResult) owned_result = job.result;
  if (!done) {
    /* This also waits for what was queued, before its frames are let go. */
    cuv_worker_drop_scratch(job.worker);
    return NULL;
  }
  GstBuffer *output = make_output(private, &job, g_steal_pointer(&input), &frames);
  if (class->deliver)
    class->deliver(self, &job, output);
  return output;
}

static GstFlowReturn generate_output(GstBaseTransform *transform, GstBuffer **output) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GstBuffer) input = g_steal_pointer(&transform->queued_buf);
  *output = NULL;
  if (!input)
    return GST_FLOW_OK;
  if (!private_of(transform)->negotiated)
    return GST_FLOW_NOT_NEGOTIATED;
  *output = process_buffer(CUV_FILTER(transform), g_steal_pointer(&input), &error);
  if (*output)
    return GST_FLOW_OK;
  cuv_post_error(transform, error);
  return GST_FLOW_ERROR;
}

static void finalize(GObject *object) {
  g_clear_pointer(&private_of(object)->texts, g_ptr_array_unref);
  G_OBJECT_CLASS(cuv_filter_parent_class)->finalize(object);
}

static void cuv_filter_class_init(CuvFilterClass *class) {
  GstElementClass *element = GST_ELEMENT_CLASS(class);
  GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(class);
  G_OBJECT_CLASS(class)->finalize = finalize;
  transform->start = start;
  transform->stop = stop;
  transform->transform_caps = transform_caps;
  transform->fixate_caps = fixate_caps;
  transform->set_caps = set_caps;
  transform->propose_allocation = propose_allocation;
  transform->query = handle_query;
  transform->sink_event = sink_event;
  transform->src_event = src_event;
  transform->submit_input_buffer = submit_input_buffer;
  transform->generate_output = generate_output;
  cuv_options_install(G_OBJECT_CLASS(class), backend_options, choice_of);
  gst_element_class_add_pad_template(element, cuv_shape_pad_template(GST_PAD_SINK, NULL));
  gst_element_class_add_pad_template(element, cuv_shape_pad_template(GST_PAD_SRC, NULL));
}

static void cuv_filter_init(CuvFilter *self) {}
