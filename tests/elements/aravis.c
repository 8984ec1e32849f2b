/* The chain from Aravis's in-process camera. */
#include "tests/reference/bilateral.h"
#include "tests/reference/transpose.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

#include <gmodule.h>

enum {
  FRAMES = 12
};

static gpointer find_function(GModule *module, const char *name) {
  gpointer function;
  g_assert_true(g_module_symbol(module, name, &function));
  return function;
}

/* Otherwise aravissrc would look for its camera on the network and on USB. The functions come
 * through the plugin, so they are those of the very library that it uses. */
static void allow_only_the_fake_camera(void) {
  g_autoptr(GstElementFactory) factory = gst_element_factory_find("aravissrc");
  g_autoptr(GstPlugin) plugin = gst_plugin_feature_get_plugin(GST_PLUGIN_FEATURE(factory));
  GModule *module = g_module_open(gst_plugin_get_filename(plugin), G_MODULE_BIND_LOCAL);
  g_assert_nonnull(module);
  unsigned (*count)(void) = find_function(module, "arv_get_n_interfaces");
  const char *(*name_of)(unsigned) = find_function(module, "arv_get_interface_id");
  void (*disable)(const char *) = find_function(module, "arv_disable_interface");
  void (*enable)(const char *) = find_function(module, "arv_enable_interface");
  for (unsigned i = 0; i < count(); i++)
    disable(name_of(i));
  enable("Fake");
}

static GstPadProbeReturn keep_frame(GstPad *pad, GstPadProbeInfo *info, gpointer frames) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_ptr_array_add(frames, picture_of_buffer(info->data, caps));
  return GST_PAD_PROBE_OK;
}

/* Fills with copies of the frames that enter the named element. */
static GPtrArray *watch_input(GstElement *pipeline, const char *name) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);
  GPtrArray *frames = g_ptr_array_new_with_free_func((GDestroyNotify)picture_free);
  gst_pad_add_probe(element->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, keep_frame, frames, NULL);
  return frames;
}

static void keep_result(GstBus *bus, GstMessage *message, GPtrArray *results) {
  g_ptr_array_add(results, gst_structure_copy(gst_message_get_structure(message)));
}

static void check_results(const GstStructure *histogram, const GstStructure *regions,
                          const Picture *measured) {
  CuvHistogramSettings deep = HISTOGRAM_DEFAULTS;
  CuvLabelSettings label = CUV_LABEL_DEFAULTS;
  deep.bit_depth = 14;
  label.threshold = 9000;
  assert_histogram_message(histogram, &deep, measured);
  assert_label_message(regions, &label, measured, NULL);
  g_assert_cmpuint(field_count(regions, "count"), >, 0);
  g_assert_cmpuint(field_count(histogram, "overflow"), ==, 0);
  g_assert_cmpstr(gst_structure_get_string(regions, "backend"), ==, test_backend());
}

static void test_chain(void) {
  if (skip_without("aravissrc"))
    return;
  allow_only_the_fake_camera();
  /* That exposure scales the camera's moving ramp into 14 bits. */
  g_autoptr(GstElement) pipeline = pipeline_new(
      "aravissrc camera-name=Fake_1 exposure=1778 num-buffers=%d ! "
      "video/x-raw,format=GRAY16_LE,width=160,height=120,framerate=50/1 ! cudabilateral name=raw ! "
      "queue ! cudahistogram bit-depth=14 name=filtered ! cudalabel threshold=9000 ! "
      "cudatranspose ! fakesink name=out",
      FRAMES);
  g_autoptr(GPtrArray) raw = watch_input(pipeline, "raw");
  g_autoptr(GPtrArray) filtered = watch_input(pipeline, "filtered");
  g_autoptr(GPtrArray) out = watch_input(pipeline, "out");
  g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)gst_structure_free);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_bus_enable_sync_message_emission(bus);
  g_signal_connect(bus, "sync-message::element", G_CALLBACK(keep_result), results);
  pipeline_run(pipeline);

  g_assert_cmpuint(out->len, ==, FRAMES);
  g_assert_cmpuint(results->len, ==, 2L * FRAMES);
  for (gsize i = 0; i < FRAMES; i++) {
    reference_assert_bilateral(&(CuvBilateralSettings){.radius = 2, .iterations = 1}, raw->pdata[i],
                               filtered->pdata[i]);
    check_results(results->pdata[2 * i], results->pdata[2 * i + 1], filtered->pdata[i]);
    reference_assert_transpose((CuvOrientation){.swap_axes = true}, filtered->pdata[i],
                               out->pdata[i]);
  }
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("aravis/chain-from-the-fake-camera", test_chain);
  return g_test_run();
}
