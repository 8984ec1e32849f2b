project('gst-cudavision', 'c',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-fvisibility=hidden', '-Wshadow', '-Wvla', '-Wmissing-prototypes',
  # Callbacks have the parameters that GLib gives them, and tables leave their tails at zero.
  '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  language: 'c',
)

root_include = include_directories('.')
glib_dep = dependency('glib-2.0', include_type: 'system')
maths_dep = cc.find_library('m')
png_dep = dependency('libpng', include_type: 'system')
tiff_dep = dependency('libtiff-4', version: '>= 4.5', include_type: 'system')

subdir('ops')
subdir('cpu')
subdir('cuda')
subdir('gst')
subdir('elements')

config = configuration_data()
config.set_quoted('PACKAGE', meson.project_name())
config.set_quoted('PACKAGE_VERSION', meson.project_version())
config.set10('CUV_HAVE_CUDA', have_cuda)
configure_file(output: 'config.h', configuration: config)

compute_dep = declare_dependency(
  link_with: [cpu_lib, cuda_lib, ops_lib],
  include_directories: root_include,
  dependencies: [glib_dep, maths_dep],
)

# Tests and benchmarks link this and register the plugin themselves, so they can reach the driver table.
plugin_lib = static_library('cuv-plugin', gst_sources, element_sources,
  dependencies: [compute_dep, gst_deps, json_dep, pango_dep, stock_dep],
)
plugin_dep = declare_dependency(link_with: plugin_lib, dependencies: [compute_dep, gst_deps, json_dep])

# A shared_module would let undefined symbols pass.
plugin = shared_library('gstcudavision',
  link_whole: plugin_lib,
  dependencies: [compute_dep, gst_deps, json_dep, pango_dep, stock_dep],
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

subdir('pipelines')

# Applications link nothing of ours: the header finds the plugin that GStreamer has loaded.
install_headers('include/cudavision.h')
import('pkgconfig').generate(
  name: meson.project_name(),
  description: 'Results and GPU frames from the cudavision GStreamer plugin',
  requires: 'gstreamer-1.0 >= 1.22',
  extra_cflags: '-I${headerdir}',
  variables: {
    'headerdir': '${includedir}',
    'pluginsdir': '${prefix}' / get_option('libdir') / 'gstreamer-1.0',
  },
  uninstalled_variables: {
    'headerdir': meson.current_source_dir() / 'include',
    'pluginsdir': meson.current_build_dir(),
  },
)
public_dep = declare_dependency(
  include_directories: 'include',
  dependencies: gst_deps[0],
  variables: {'pluginsdir': meson.current_build_dir()},
)
meson.override_dependency(meson.project_name(), public_dep)
meson.add_devenv({'GST_PLUGIN_PATH': meson.current_build_dir()}, method: 'prepend')

if not get_option('tests').disabled()
  subdir('tests')
endif

if get_option('bench').enabled()
  assert(is_variable('support_dep'), 'The benchmarks use the tests\' frames')
  subdir('bench')
endif
