ops_lib = static_library('cuv-ops',
  files(
    'channel.c',
    'device.c',
    'error.c',
    'image.c',
    'threads.c',
    'transpose.c',
    'worker.c',
  ),
  include_directories: root_include,
  dependencies: [glib_dep, maths_dep],
  override_options: ['optimization=3'],
)
