#include "tests/stress/plant.h"

#include "ops/lock.h"
#include "tests/support/data.h"

/* Only to turn a hang into a failure. */
#define PATIENCE_SECONDS 60

#define QUEUE " ! queue max-size-buffers=2 ! "
#define SINK(name) " ! fakesink enable-last-sample=false name=" name " "

static const char *const sink_pads[BRANCH_COUNT] = {"measured.sink", "turned.sink", "painted.sink",
                                                    "plotted.sink",  "shown.sink",  "written.sink"};

static void judge_sample(Plant *plant, BranchName branch, GstSample *sample) {
  static void (*const judges[])(Judge *, GstSample *) = {judge_measured, judge_turned,
                                                         judge_painted, judge_plotted, judge_shown};
  if (!plant->may_fail || judge_can_read(sample))
    judges[branch](&plant->judge, sample);
}

static void take_frame(Branch *branch, GstPad *pad, GstBuffer *buffer) {
  Plant *plant = branch->plant;
  g_autoptr(GstSample) sample = sample_at(pad, buffer);
  if (branch->name == BRANCH_WRITTEN)
    judge_report(plant->being_reported, buffer);
  else if (plant->flags & PLANT_KEEPS_FRAMES)
    g_ptr_array_add(branch->kept, g_steal_pointer(&sample));
  else
    judge_sample(plant, branch->name, sample);
}

static GstPadProbeReturn watch_frames(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Branch *branch = data;
  take_frame(branch, pad, info->data);
  CUV_HOLD(&branch->plant->lock);
  if (!GST_CLOCK_TIME_IS_VALID(branch->first_time))
    branch->first_time = GST_BUFFER_PTS(info->data);
  branch->frames++;
  g_cond_broadcast(&branch->plant->changed);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn watch_events(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Branch *branch = data;
  GstEventType event = GST_EVENT_TYPE(info->data);
  CUV_HOLD(&branch->plant->lock);
  if (event == GST_EVENT_SEGMENT)
    branch->first_time = GST_CLOCK_TIME_NONE;
  branch->gaps += event == GST_EVENT_GAP;
  branch->ends += event == GST_EVENT_EOS;
  g_cond_broadcast(&branch->plant->changed);
  gboolean hides_end = event == GST_EVENT_EOS && branch->plant->flags & PLANT_IS_FED;
  return hides_end ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

/* The frame outlives the push of its lines. */
static GstPadProbeReturn watch_report(GstPad *pad, GstPadProbeInfo *info, gpointer plant) {
  gst_buffer_replace(&((Plant *)plant)->being_reported, info->data);
  return GST_PAD_PROBE_OK;
}

static GstBusSyncReply read_bus(GstBus *bus, GstMessage *message, gpointer data) {
  Plant *plant = data;
  CUV_HOLD(&plant->lock);
  if (GST_MESSAGE_TYPE(message) & (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING) && !plant->error) {
    plant->error = message_text(message);
    if (!plant->may_fail)
      g_error("%s: %s", plant->error,
              gst_structure_get_string(gst_message_get_structure(message), "debug"));
    g_cond_broadcast(&plant->changed);
  }
  plant->histogram_messages += gst_message_has_name(message, "cudahistogram");
  gst_message_unref(message);
  return GST_BUS_DROP;
}

static GstElement *build_pipeline(PlantFlags flags) {
  // clang-format off
  g_autoptr(GString) line = g_string_new(
      "capsfilter name=size caps-change-mode=delayed ! "
      "cudacorrect name=correct ! cudabilateral name=bilateral keep-original=true" QUEUE
      "cudahistogram name=histogram post-counts=true ! cudalabel name=label measure=original ! "
      "visionalarm name=alarm source=label ! tee name=fork "
      "fork." QUEUE "identity" SINK("measured")
      "fork." QUEUE "cudatranspose name=turn" SINK("turned")
      "fork." QUEUE "cudalabel name=paint mode=otsu" SINK("painted")
      "fork." QUEUE "cudahistogram name=plot output=plot post-messages=false ! "
          "capsfilter name=plot-size caps-change-mode=delayed" SINK("plotted")
      "fork." QUEUE "cudalevels name=levels damping-seconds=0 ! video/x-raw,format=RGBA ! "
          "visionoverlay name=overlay" SINK("shown")
      "fork." QUEUE "visionreport name=report" SINK("written"));
  // clang-format on
  if (flags & PLANT_IS_FED) {
    /* Queues and sinks may lose a stream that follows an end. */
    g_string_replace(line, QUEUE, " ! ", 0);
    return pipeline_new("%s", line->str);
  }
  g_autofree char *caps = g_strdup_printf(
      "name=size caps=video/x-raw,format=GRAY16_LE,width=%d,height=%d,framerate=10/1", PLANT_WIDTH,
      PLANT_HEIGHT);
  g_string_replace(line, "name=size", caps, 1);
  return pipeline_new("visiontestsrc name=source ! %s", line->str);
}

static void connect_watchers(Plant *plant) {
  GstElement *pipeline = plant->pipeline;
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_bus_set_sync_handler(bus, read_bus, plant, NULL);
  witness_at(pipeline, AT_INPUT, WITNESS_COPIES);
  witness_at(pipeline, AT_FORK, WITNESS_SHARES);
  witness_at(pipeline, AT_CANVAS, WITNESS_SHARES);
  gst_pad_add_probe(pad_called(pipeline, "report.sink"), GST_PAD_PROBE_TYPE_BUFFER, watch_report,
                    plant, NULL);
  for (BranchName name = 0; name < BRANCH_COUNT; name++) {
    Branch *branch = &plant->branches[name];
    *branch = (Branch){
        plant, name, .kept = g_ptr_array_new_with_free_func((GDestroyNotify)gst_mini_object_unref)};
    GstPad *pad = pad_called(pipeline, sink_pads[name]);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, watch_frames, branch, NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, watch_events, branch, NULL);
  }
}

Plant *plant_new(PlantFlags flags) {
  judge_write_files();
  Plant *plant = g_new0(Plant, 1);
  plant->pipeline = build_pipeline(flags);
  plant->flags = flags;
  plant->judge.has_files = flags & PLANT_HAS_FILES;
  g_mutex_init(&plant->lock);
  g_cond_init(&plant->changed);
  connect_watchers(plant);
  for (int dial = 0; dial < plant_count_dials(plant); dial++)
    plant_turn(plant, dial, 0);
  if (flags & PLANT_IS_FED)
    plant_set_sinks(plant, "async", "false");
  if (plant->judge.has_files) {
    plant_set(plant, "correct", "flat", scratch_path("flat.tif"));
    plant_set(plant, "correct", "defects", scratch_path("defects.txt"));
  }
  return plant;
}

void plant_demolish(Plant *plant) {
  plant_set_state(plant, GST_STATE_NULL);
  g_assert_cmpint(GST_OBJECT_REFCOUNT_VALUE(plant->pipeline), ==, 1);
  gst_clear_object(&plant->pipeline);
  gst_clear_buffer(&plant->being_reported);
}

void plant_free(Plant *plant) {
  if (plant->pipeline)
    plant_demolish(plant);
  for (int dial = 0; !plant->dials_have_turned && dial < plant_count_dials(plant); dial++)
    for (int place = 1; place < MOST_DIAL_VALUES; place++)
      g_assert_cmpint(plant->judge.seen[dial][place], ==, 0);
  for (BranchName name = 0; name < BRANCH_COUNT; name++)
    g_ptr_array_unref(plant->branches[name].kept);
  g_mutex_clear(&plant->lock);
  g_cond_clear(&plant->changed);
  g_free(plant->error);
  g_free(plant);
}

void plant_set(Plant *plant, const char *element, const char *property, const char *value) {
  g_autoptr(GstElement) found = gst_bin_get_by_name(GST_BIN(plant->pipeline), element);
  gst_util_set_object_arg(G_OBJECT(found), property, value);
}

void plant_set_sinks(Plant *plant, const char *property, const char *value) {
  for (BranchName name = 0; name < BRANCH_COUNT; name++)
    gst_util_set_object_arg(G_OBJECT(GST_PAD_PARENT(pad_called(plant->pipeline, sink_pads[name]))),
                            property, value);
}

void plant_turn(Plant *plant, DialName dial, int place) {
  const char *value = dials[dial].values[place];
  plant->dials_have_turned |= place > 0;
  plant_set(plant, dials[dial].element, dials[dial].property,
            (int)dial >= FIRST_FILE_DIAL && *value ? scratch_path(value) : value);
}

int plant_count_dials(const Plant *plant) {
  return plant->judge.has_files ? DIAL_COUNT : FIRST_FILE_DIAL;
}

static void report_hang(const Plant *plant) {
  g_error("The pipeline hangs: %s",
          gst_debug_bin_to_dot_data(GST_BIN(plant->pipeline), GST_DEBUG_GRAPH_SHOW_STATES));
}

void plant_set_state(Plant *plant, GstState state) {
  g_assert_cmpint(gst_element_set_state(plant->pipeline, state), !=, GST_STATE_CHANGE_FAILURE);
  if (gst_element_get_state(plant->pipeline, NULL, NULL, PATIENCE_SECONDS * GST_SECOND) !=
      GST_STATE_CHANGE_SUCCESS)
    report_hang(plant);
}

void plant_send(Plant *plant, GstEvent *event) {
  g_assert_true(gst_pad_send_event(pad_called(plant->pipeline, "size.sink"), event));
}

void plant_start_stream(Plant *plant, const char *id, const Picture *shape,
                        const GstSegment *segment) {
  g_autoptr(GstCaps) caps = caps_of_picture(shape);
  plant_send(plant, gst_event_new_stream_start(id));
  plant_send(plant, gst_event_new_caps(caps));
  plant_send(plant, gst_event_new_segment(segment));
}

GstBuffer *noise_like(const Picture *shape) {
  const CuvImage *image = &shape->image;
  g_autoptr(Picture) picture = picture_new(image->format, image->width, image->height);
  picture_fill_random(picture, 7000, random_between(8800, 9600));
  return buffer_of_picture(picture);
}

GstFlowReturn plant_feed(Plant *plant, GstBuffer *frame) {
  return gst_pad_chain(pad_called(plant->pipeline, "size.sink"), frame);
}

/* Under the lock. */
static void wait_for_count(Plant *plant, const int *count, int wanted) {
  gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;
  while (*count < wanted && !plant->error)
    if (!g_cond_wait_until(&plant->changed, &plant->lock, deadline))
      report_hang(plant);
}

void plant_wait_for_frames(Plant *plant, int more) {
  CUV_HOLD(&plant->lock);
  int wanted[BRANCH_COUNT];
  for (BranchName name = 0; name < BRANCH_COUNT; name++)
    wanted[name] = plant->branches[name].frames + more;
  for (BranchName name = 0; name < BRANCH_COUNT; name++)
    wait_for_count(plant, &plant->branches[name].frames, wanted[name]);
}

void plant_wait_for_ends(Plant *plant, int total) {
  CUV_HOLD(&plant->lock);
  for (BranchName name = 0; name < BRANCH_COUNT; name++)
    wait_for_count(plant, &plant->branches[name].ends, total);
}

void plant_reset(Plant *plant) {
  CUV_HOLD(&plant->lock);
  g_clear_pointer(&plant->error, g_free);
  plant->histogram_messages = 0;
  gst_clear_buffer(&plant->being_reported);
  for (Branch *branch = plant->branches; branch < plant->branches + BRANCH_COUNT; branch++)
    branch->frames = branch->gaps = branch->ends = 0;
}

void plant_judge_kept(Plant *plant, BranchName branch) {
  GPtrArray *kept = plant->branches[branch].kept;
  g_assert_cmpuint(kept->len, >, 0);
  while (kept->len > 0) {
    g_autoptr(GstSample) sample = g_ptr_array_steal_index(kept, kept->len / 2);
    judge_sample(plant, branch, sample);
  }
}
