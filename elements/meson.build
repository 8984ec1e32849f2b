element_sources = files(
  'bilateral.c',
  'histogram.c',
  'label.c',
  'report.c',
  'test-source.c',
  'transpose.c',
)
