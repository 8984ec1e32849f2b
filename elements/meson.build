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
  'report.c',
  'test-source.c',
  'transpose.c',
)
