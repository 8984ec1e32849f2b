support_lib = static_library('cuv-test-support',
  files(
    'support/backends.c',
    'support/data.c',
    'support/picture.c',
  ),
  dependencies: [compute_dep, png_dep],
)
support_dep = declare_dependency(link_with: support_lib, dependencies: compute_dep)

# Each stem has tests in ops/, and the plain code that they trust in reference/.
reference_sources = files('reference/alarm.c')
operation_tests = [
  'bilateral',
  'channel',
  'correct',
  'transpose',
  'histogram',
  'label',
  'levels',
]
# Further files of those that have more than one.
reference_parts = {'label': files('reference/label-foreground.c')}
test_parts = {'label': files('ops/label-cases.c', 'ops/label-frames.c', 'ops/label-scenes.c')}
driver_dep = have_cuda ? cuda_headers_dep : []

foreach stem : operation_tests
  reference_sources += files('reference' / stem + '.c') + reference_parts.get(stem, [])
endforeach
reference_lib = static_library('cuv-reference', reference_sources, dependencies: compute_dep)

foreach stem : operation_tests
  program = executable('test-ops-' + stem, 'ops' / stem + '.c', test_parts.get(stem, []),
    link_with: reference_lib,
    dependencies: [support_dep, driver_dep],
  )
  test('ops-' + stem, program, protocol: 'tap', timeout: 1200)
endforeach

program = executable('test-ops-image-file', 'ops/image-file.c',
  dependencies: [support_dep, png_dep, tiff_dep],
)
test('ops-image-file', program, protocol: 'tap', timeout: 1200)

program = executable('test-ops-defect-list', 'ops/defect-list.c', dependencies: support_dep)
test('ops-defect-list', program, protocol: 'tap', timeout: 1200)

rig_deps = [support_dep, plugin_dep, driver_dep]
foreach name : ['gstreamer-app-1.0', 'gstreamer-check-1.0']
  rig_deps += dependency(name, include_type: 'system')
endforeach
rig_lib = static_library('cuv-test-rig',
  'support/messages.c', 'support/rig.c', have_cuda ? 'support/spy.c' : [],
  link_with: reference_lib,
  dependencies: rig_deps,
)
rig_dep = declare_dependency(link_with: rig_lib, dependencies: rig_deps)

element_tests = [
  'alarm',
  'alarm-state',
  'backend',
  'buffers',
  'calibrate',
  'chain',
  'correct',
  'levels',
  'measure',
  'monitoring',
  'original',
  'readings',
  'report',
  'test-source',
  'transpose',
]
element_tests += have_cuda ? ['traffic'] : []
element_tests += stock_dep.found() ? ['stock'] : []
foreach stem : element_tests
  program = executable('test-elements-' + stem, 'elements' / stem + '.c',
    dependencies: [rig_dep, stock_dep],
  )
  test('elements-' + stem, program, depends: [plugin, calibrate], protocol: 'tap', timeout: 1200)
endforeach

program = executable('test-elements-overlay',
  'elements/overlay.c', 'elements/overlay-labels.c', 'elements/overlay-look.c',
  'elements/overlay-panels.c',
  dependencies: [rig_dep, pango_dep],
)
test('elements-overlay', program, protocol: 'tap', timeout: 1200)

program = executable('test-limits',
  'limits/guards.c', 'limits/layouts.c', 'limits/limits.c', 'limits/manual.c', 'limits/memory.c',
  'limits/properties.c', 'limits/sizes.c', 'limits/text.c',
  c_args: '-DCUV_DOCS="@0@"'.format(meson.project_source_root() / 'docs'),
  dependencies: rig_dep,
)
test('limits', program, protocol: 'tap', timeout: 1200)

if have_cuda
  program = executable('test-driver', 'driver/fake.c', 'driver/frames.c',
    dependencies: rig_dep,
    export_dynamic: true,
    link_args: '-Wl,-soname,libcuda.so.1',
  )
  test('driver', program, protocol: 'tap', timeout: 1200)
endif

embedding_tests = {
  'elements-aravis': {
    'sources': 'elements/aravis.c',
    'dependencies': [rig_dep, dependency('gmodule-no-export-2.0', include_type: 'system')],
  },
}
# The C example becomes a function, which a test calls while it counts transfers.
example_dep = []
if have_cuda
  example_kernel = custom_target(
    input: '../pipelines/embed-kernel.cu',
    output: 'embed-kernel.o',
    depfile: 'embed-kernel.d',
    command: [nvcc, '-c', nvcc_flags, gencode,
              '-Xcompiler=-fPIC,-fno-exceptions,-fno-threadsafe-statics',
              '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
  )
  example_dep = declare_dependency(
    link_with: static_library('cuv-example', '../pipelines/embed.c', example_kernel,
      c_args: ['-Dmain=embed_main', '-Wno-missing-prototypes'],
      dependencies: [public_dep, rig_deps],
    ),
    dependencies: cc.find_library('cudart_static', dirs: [cuda_root / 'lib', cuda_root / 'lib64']),
  )
  embedding_tests += {
    'elements-gpu-frame': {'sources': 'elements/gpu-frame.c', 'dependencies': rig_dep},
    'driver-gpu-frame': {
      'sources': ['driver/fake.c', 'elements/gpu-frame.c'],
      'c_args': '-DFAKE_DRIVER',
      'dependencies': rig_dep,
      'export_dynamic': true,
      'link_args': '-Wl,-soname,libcuda.so.1',
    },
  }
endif
embedding_tests += {
  'elements-public': {'sources': 'elements/public.c', 'dependencies': [rig_dep, example_dep]},
}
foreach name, arguments : embedding_tests
  test(name, executable('test-' + name, kwargs: arguments), protocol: 'tap', timeout: 1200)
endforeach

program = executable('test-stress',
  'stress/changes.c', 'stress/endurance.c', 'stress/events.c', 'stress/failures.c',
  'stress/judge.c', 'stress/ledger.c', 'stress/life.c', 'stress/main.c', 'stress/plant.c',
  'stress/tee.c', 'stress/witness.c',
  dependencies: rig_dep,
)
test('stress', program, protocol: 'tap', timeout: 1200)

if have_cuda
  program = executable('test-stress-driver',
    'driver/fake.c', 'stress/fake-failures.c', 'stress/ledger.c', 'stress/witness.c',
    dependencies: rig_dep,
    export_dynamic: true,
    link_args: '-Wl,-soname,libcuda.so.1',
  )
  test('stress-driver', program, protocol: 'tap', timeout: 1200)
endif
