png_dep = dependency('libpng', include_type: 'system', required: get_option('tests'))
if not png_dep.found()
  subdir_done()
endif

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
reference_sources = []
operation_tests = [
  'bilateral',
  'channel',
  'transpose',
  'histogram',
  'label',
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
