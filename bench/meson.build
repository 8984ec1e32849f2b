# In the table's order. Each has stem.c, and may have stem-npp.c, stem-cub.cu and stem-opencv.cpp.
suites = [
  'copy',
  'transpose',
  'bilateral',
  'channel',
  'correct',
  'label',
  'histogram',
  'levels',
  'overlay',
  'chain',
  'zones',
]

# Whatever else the suites need.
bench_sources = files(
  'frames.c',
  'kernel.c',
  'main.c',
  'pipeline.c',
  'report.c',
  'scenes.c',
  'span.c',
  'timing.c',
)

fs = import('fs')
bench_deps = [support_dep, plugin_dep, dependency('gstreamer-app-1.0', include_type: 'system')]
have_cpp = add_languages('cpp', native: false, required: false)
have = {'npp': false, 'cub': false, 'opencv': false}

if have_cuda
  bench_sources += files('gpu.c')
  bench_deps += [cuda_headers_dep, dependency('gmodule-no-export-2.0', include_type: 'system')]

  npp_root = get_option('npp-root') == '' ? cuda_root : get_option('npp-root')
  npp_args = fs.is_file(npp_root / 'include/npp.h') ? ['-isystem', npp_root / 'include'] : []
  npp_deps = [declare_dependency(compile_args: npp_args)]
  have_npp = cc.has_header('npp.h', args: npp_args + cuda_header_args)
  foreach name : ['nppc', 'nppial', 'nppicc', 'nppidei', 'nppif', 'nppig', 'nppist', 'nppitc']
    npp_deps += cc.find_library(name, dirs: [npp_root / 'lib', npp_root / 'lib64'], required: false)
    have_npp = have_npp and npp_deps[-1].found()
  endforeach
  if have_npp
    bench_sources += files('npp-peer.c')
    bench_deps += npp_deps
  endif

  cudart = cc.find_library('cudart_static', dirs: [cuda_root / 'lib', cuda_root / 'lib64'],
                           required: false)
  have += {'npp': have_npp, 'cub': have_cpp and cudart.found()}
  if have['cub']
    bench_deps += [cudart, dependency('threads'), cc.find_library('dl'), cc.find_library('rt')]
  endif
else
  bench_sources += files('gpu-absent.c')
endif

if have_cpp
  # Debian's packages of single OpenCV libraries have no pkg-config file.
  cpp = meson.get_compiler('cpp')
  opencv = dependency('opencv4', method: 'pkg-config', include_type: 'system', required: false)
  opencv_deps = [opencv]
  if not opencv.found()
    opencv_deps = [declare_dependency(compile_args: ['-isystem', '/usr/include/opencv4']),
                   cpp.find_library('opencv_core', required: false),
                   cpp.find_library('opencv_imgproc', required: false)]
  endif
  if opencv_deps[-1].found() and cpp.has_header('opencv2/imgproc.hpp', dependencies: opencv_deps)
    have += {'opencv': true}
    bench_sources += files('opencv-peer.cpp')
    bench_deps += opencv_deps
  endif
endif

found = configuration_data()
foreach peer, is_found : have
  found.set10('BENCH_HAVE_' + peer.to_upper(), is_found)
  found.set('BENCH_@0@(peer)'.format(peer.to_upper()), is_found ? '(&(peer))' : 'NULL')
endforeach
found.set('BENCH_SUITES(X)', 'X(' + ') X('.join(suites) + ')')
configure_file(output: 'found.h', configuration: found)
summary(have, section: 'Benchmark peers', bool_yn: true)

foreach stem : suites
  bench_sources += files(stem + '.c')
  foreach peer, suffix : {'npp': '-npp.c', 'opencv': '-opencv.cpp'}
    if have[peer] and fs.is_file(stem + suffix)
      bench_sources += files(stem + suffix)
    endif
  endforeach
  if have['cub'] and fs.is_file(stem + '-cub.cu')
    glib_includes = ['-isystem', glib_dep.get_variable('includedir') / 'glib-2.0',
                     '-isystem', glib_dep.get_variable('libdir') / 'glib-2.0/include']
    bench_sources += custom_target(
      input: stem + '-cub.cu',
      output: stem + '-cub.o',
      depfile: stem + '-cub.d',
      command: [nvcc, '-c', nvcc_flags, gencode, glib_includes, '-I', meson.project_build_root(),
                '-Xcompiler=-fPIC', '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
    )
  endif
endforeach

executable('cudavision-bench', bench_sources,
  cpp_args: '-Wno-missing-field-initializers',
  dependencies: bench_deps,
  link_language: have_cpp ? 'cpp' : 'c',
)
