# stem.cu becomes the symbol cuv_fatbin_stem, with underscores for dashes.
kernels = [
  'bilateral-noise',
  'bilateral-ring',
  'bilateral-slide',
  'bilateral-tile',
  'channel',
  'correct',
  'correct-repair',
  'histogram',
  'label-contour',
  'label-list',
  'label-mask',
  'label-measure',
  'label-paint',
  'label-seams',
  'label-tiles',
  'levels-choose',
  'levels-paint',
  'transpose',
  'unpack',
]

launchers = files(
  'bilateral.c',
  'bilateral-plan.c',
  'channel.c',
  'correct.c',
  'histogram.c',
  'label.c',
  'label-plan.c',
  'levels.c',
  'transpose.c',
)

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if not have_cuda
  cuda_lib = static_library('cuv-cuda', 'absent.c',
    include_directories: root_include,
    dependencies: glib_dep,
  )
  subdir_done()
endif

# The nvcc on the path may be a wrapper, so it is asked where the toolkit is.
nvcc_plan = run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr()
nvcc_major = nvcc_plan.split('__CUDACC_VER_MAJOR__=')[1].split()[0].to_int()
assert(nvcc_major >= 12,
       'The kernels need nvcc 12 or later, not @0@. -Dcuda=disabled builds without them'.format(nvcc_major))
cuda_bin = nvcc_plan.split('#$ _HERE_=')[1].split('\n')[0]
cuda_root = cuda_bin / '..'
# For scripts/lint, which must read the headers that this build reads.
configure_file(output: 'toolkit-path', command: ['realpath', cuda_root], capture: true)
cuda_header_args = []
if nvcc_plan.contains('#$ INCLUDES="-I')
  cuda_include = nvcc_plan.split('#$ INCLUDES="-I')[1].split('"')[0]
  cuda_root = cuda_include / '..'
  cuda_header_args = ['-isystem', cuda_include]
endif
cuda_headers_dep = declare_dependency(compile_args: cuda_header_args)
bin2c = find_program(cuda_bin / 'bin2c', 'bin2c')

wanted_archs = get_option('cuda-archs')
nvidia_smi = find_program('nvidia-smi', required: false)
if wanted_archs.length() == 0 and nvidia_smi.found()
  local = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
  wanted_archs = local.returncode() == 0 ? local.stdout().replace('.', '').split() : []
endif
if wanted_archs.length() == 0
  wanted_archs = ['90']
endif

# Any GPU without machine code of its own compiles the PTX when it starts.
gencode = ['-gencode=arch=compute_75,code=compute_75']
cuda_archs = []
foreach code : run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  arch = code.split('_')[1]
  if arch.version_compare('>= 75') and (arch in wanted_archs or 'all' in wanted_archs)
    gencode += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
    cuda_archs += code
  endif
endforeach
summary('GPU code', cuda_archs + ['sm_75 PTX'], list_sep: ', ')

nvcc_flags = ['-std=c++17', '-O3', '-Xfatbin=-compress-all',
              '-I', meson.project_source_root()]
# For compute-sanitizer and ncu. It crashes the assembler of CUDA 12.0.
if nvcc_major > 12
  nvcc_flags += '-lineinfo'
endif
if get_option('werror')
  nvcc_flags += ['--Werror', 'all-warnings']
endif

embedded_kernels = []
foreach stem : kernels
  # Meson's own cuda language misses changes to headers.
  fatbin = custom_target(
    input: stem + '.cu',
    output: stem + '.fatbin',
    depfile: stem + '.fatbin.d',
    command: [nvcc, '--fatbin', nvcc_flags, gencode, '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@',
              '@INPUT@'],
  )
  embedded_kernels += custom_target(
    input: fatbin,
    output: stem + '-fatbin.c',
    capture: true,
    command: [bin2c, '--const', '--padd', '0', '--type', 'longlong', '--name',
              'cuv_fatbin_' + stem.underscorify(), '@INPUT@'],
  )
endforeach

cuda_lib = static_library('cuv-cuda',
  'context.c', 'device.c', 'driver.c', 'flag.c', 'launch.c', launchers, embedded_kernels,
  include_directories: root_include,
  dependencies: [cuda_headers_dep, dependency('gmodule-no-export-2.0', include_type: 'system')],
)
