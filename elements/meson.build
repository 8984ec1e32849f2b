pango_dep = dependency('pangocairo', version: '>= 1.44', include_type: 'system')

element_sources = files(
  'alarm.c',
  'alarm-pace.c',
  'alarm-state.c',
  'alarm-watch.c',
  'bilateral.c',
  'correct-sensor.c',
  'correct.c',
  'histogram.c',
  'label.c',
  'overlay.c',
  'overlay-canvas.c',
  'overlay-labels.c',
  'overlay-marks.c',
  'overlay-masks.c',
  'overlay-panels.c',
  'overlay-sheet.c',
  'overlay-text.c',
  'report.c',
  'test-source.c',
  'transpose.c',
)
