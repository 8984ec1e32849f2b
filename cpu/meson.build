# These are compiled once for each instruction set.
vector_sources = files(
  'bilateral-noise.c',
  'bilateral.c',
  'channel.c',
  'correct.c',
  'histogram.c',
  'label-connect.c',
  'label-contour.c',
  'label-list.c',
  'label-mask.c',
  'label-measure.c',
  'label-morphology.c',
  'label-paint.c',
  'label.c',
  'levels.c',
  'operations.c',
  'transpose.c',
)

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2_flags = ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt']
  instruction_sets += {
    'avx2': avx2_flags,
    'avx512': avx2_flags + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl'],
  }
endif

vector_libs = []
foreach name, flags : instruction_sets
  vector_libs += static_library('cuv-cpu-' + name, vector_sources,
    c_args: flags + ['-DCUV_INSTRUCTION_SET=' + name, '-ffp-contract=fast', '-fno-trapping-math'],
    include_directories: root_include,
    dependencies: [glib_dep, maths_dep],
    override_options: ['optimization=3'],
  )
endforeach

cpu_lib = static_library('cuv-cpu', 'device.c',
  link_whole: vector_libs,
  include_directories: root_include,
  dependencies: glib_dep,
)
