gst_deps = []
foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gst_deps += dependency(name, version: '>= 1.22', include_type: 'system')
endforeach
json_dep = dependency('json-glib-1.0', version: '>= 1.6', include_type: 'system')

gst_sources = files(
  'affine.c',
  'backend.c',
  'errors.c',
  'filter.c',
  'frame.c',
  'levels-meta.c',
  'measure.c',
  'metas.c',
  'option-range.c',
  'options.c',
  'original-meta.c',
  'plugin.c',
  'pool.c',
  'public.c',
  'region.c',
  'result.c',
  'result-json.c',
  'result-meta.c',
  'result-structure.c',
  'shape.c',
  'staging.c',
  'store.c',
  'stream.c',
  'video.c',
  'workspace.c',
)

stock_dep = dependency('gstreamer-cuda-1.0', include_type: 'system',
  required: get_option('stock-cuda').require(have_cuda, error_message: 'it needs the cuda option'),
)
summary('Stock CUDA memory', stock_dep.found(), bool_yn: true)
if stock_dep.found()
  gst_sources += files('stock.c')
  stock_dep = declare_dependency(dependencies: [stock_dep, cuda_headers_dep])
else
  gst_sources += files('stock-absent.c')
endif
