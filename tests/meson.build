support_lib = static_library('cuv-test-support',
  'support/backends.c', 'support/data.c', 'support/picture.c',
  dependencies: [compute_dep, png_dep],
)
support_dep = declare_dependency(link_with: support_lib, dependencies: compute_dep)

reference_lib = static_library('cuv-reference',
  'reference/alarm.c', 'reference/bilateral.c', 'reference/channel.c', 'reference/correct.c',
  'reference/histogram.c', 'reference/label-foreground.c', 'reference/label.c', 'reference/levels.c',
  'reference/transpose.c',
  dependencies: compute_dep,
)
operation_dep = declare_dependency(
  link_with: reference_lib,
  dependencies: [support_dep, have_cuda ? cuda_headers_dep : []],
)

rig_deps = [operation_dep, plugin_dep]
foreach name : ['gstreamer-app-1.0', 'gstreamer-check-1.0', 'gmodule-no-export-2.0']
  rig_deps += dependency(name, include_type: 'system')
endforeach
rig_lib = static_library('cuv-test-rig',
  'support/messages.c', 'support/rig.c', have_cuda ? 'support/spy.c' : [],
  dependencies: rig_deps,
)
rig_dep = declare_dependency(link_with: rig_lib, dependencies: rig_deps)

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
endif

# Each program test-NAME, with its arguments for executable().
programs = {}

operation_parts = {'label': ['ops/label-cases.c', 'ops/label-frames.c', 'ops/label-scenes.c']}
foreach stem : ['bilateral', 'channel', 'correct', 'defect-list', 'histogram', 'image-file', 'label',
                'levels', 'pack', 'transpose']
  programs += {
    'ops-' + stem: {
      'sources': ['ops' / stem + '.c', operation_parts.get(stem, [])],
      'dependencies': [operation_dep, png_dep, tiff_dep],
    },
  }
endforeach

element_tests = ['alarm', 'alarm-state', 'aravis', 'backend', 'buffers', 'calibrate', 'chain',
                 'correct', 'levels', 'measure', 'monitoring', 'original', 'overlay', 'public',
                 'readings', 'report', 'test-source', 'transpose']
element_tests += have_cuda ? ['gpu-frame', 'traffic'] : []
element_tests += stock_dep.found() ? ['stock'] : []
element_parts = {
  'overlay': ['elements/overlay-labels.c', 'elements/overlay-look.c', 'elements/overlay-panels.c'],
}
element_deps = {'overlay': pango_dep, 'public': example_dep, 'stock': stock_dep}
foreach stem : element_tests
  programs += {
    'elements-' + stem: {
      'sources': ['elements' / stem + '.c', element_parts.get(stem, [])],
      'dependencies': [rig_dep, element_deps.get(stem, [])],
    },
  }
endforeach

programs += {
  'limits': {
    'sources': ['limits/guards.c', 'limits/layouts.c', 'limits/limits.c', 'limits/manual.c',
                'limits/memory.c', 'limits/properties.c', 'limits/sizes.c', 'limits/text.c'],
    'c_args': '-DCUV_DOCS="@0@"'.format(meson.project_source_root() / 'docs'),
    'dependencies': rig_dep,
  },
  'stress': {
    'sources': ['stress/changes.c', 'stress/endurance.c', 'stress/events.c', 'stress/failures.c',
                'stress/judge.c', 'stress/ledger.c', 'stress/life.c', 'stress/main.c',
                'stress/plant.c', 'stress/tee.c', 'stress/witness.c'],
    'dependencies': rig_dep,
  },
}

if mosquitto_dep.found()
  programs += {
    'outbox': {
      'sources': ['outbox.c', outbox_sources],
      'dependencies': [support_dep, plugin_dep, mosquitto_dep],
    },
  }
endif

# These programs are themselves the library that the plugin opens as the driver.
on_the_fake_driver = {
  'driver': ['driver/frames.c'],
  'driver-gpu-frame': ['elements/gpu-frame.c'],
  'stress-driver': ['stress/fake-failures.c', 'stress/ledger.c', 'stress/witness.c'],
}
foreach name, sources : have_cuda ? on_the_fake_driver : {}
  programs += {
    name: {
      'sources': ['driver/fake.c', sources],
      'c_args': '-DFAKE_DRIVER',
      'dependencies': rig_dep,
      'export_dynamic': true,
      'link_args': '-Wl,-soname,libcuda.so.1',
    },
  }
endforeach

foreach name, arguments : programs
  test(name, executable('test-' + name, kwargs: arguments),
    depends: [plugin, calibrate], protocol: 'tap', timeout: 1200,
  )
endforeach
