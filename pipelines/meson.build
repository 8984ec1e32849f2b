calibrate = executable('cudavision-calibrate',
  'calibrate/main.c', 'calibrate/recording.c', 'calibrate/survey.c',
  dependencies: [plugin_dep, dependency('gstreamer-app-1.0', include_type: 'system')],
  install: true,
)

mosquitto_dep = dependency('libmosquitto', version: '>= 2.0', include_type: 'system', required: get_option('mqtt'))
summary('MQTT program', mosquitto_dep.found(), bool_yn: true)
if mosquitto_dep.found()
  outbox_sources = files('mqtt/outbox.c', 'mqtt/spool.c', 'mqtt/text.c')
  executable('cudavision-mqtt', 'mqtt/broker.c', 'mqtt/main.c', 'mqtt/player.c', outbox_sources,
    dependencies: [plugin_dep, mosquitto_dep],
    install: true,
  )
  # This copy lies beside the program that it runs.
  import('fs').copyfile('monitor', 'cudavision-monitor',
    install: true, install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x',
  )
  install_data('monitor.conf', install_dir: get_option('datadir') / 'cudavision')
  configure_file(input: 'cudavision-monitor@.service.in', output: 'cudavision-monitor@.service',
    configuration: {
      'bindir': get_option('prefix') / get_option('bindir'),
      'plugindir': get_option('prefix') / get_option('libdir') / 'gstreamer-1.0',
    },
    install_dir: 'lib/systemd/system',
  )
endif
