#include "gst/plugin.h"

#include "config.h"
#include "gst/public.h"

static gboolean register_elements(GstPlugin *plugin) {
  cuv_public_register();
  gboolean registered = TRUE;
#define REGISTER(name, prefix)                                                                     \
  registered &= gst_element_register(plugin, #name, GST_RANK_NONE, prefix##_get_type());
  CUV_ELEMENTS(REGISTER)
  return registered;
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudavision,
                  "Exact filtering and measuring of sensor video, on the GPU or the CPU",
                  register_elements, PACKAGE_VERSION, "LGPL", PACKAGE, PACKAGE)
