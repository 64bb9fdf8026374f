catch_dep = dependency('catch2', include_type: 'system')

# All build directories share it, since generated source does not depend on the build's options.
test_kernel_cache = meson.project_source_root() / '.cache' / 'kernels'

test_sources = []
subdir('fake_cuda')
subdir('support')
subdir('command')
subdir('cuda')
subdir('kernels')
subdir('parallel')
subdir('profiling')
subdir('trainer')
# These start no thread that the others do not.
if get_option('b_sanitize') != 'thread'
  subdir('data')
  subdir('experiment')
  subdir('layers')
  subdir('learning')
  subdir('number_types')
  subdir('report')
  subdir('storage')
endif

tests = executable(
  'pcn-tests',
  test_sources,
  cpp_pch: 'support/precompiled.h',
  cpp_args: [
    '-DPCN_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
    '-DPCN_COMMAND="@0@"'.format(pcn_command.full_path()),
    '-DPCN_NVRTC_LIBRARY="@0@"'.format(real_nvrtc),
  ],
  include_directories: include_directories('../kernels'),
  dependencies: [pcn_dep, fmt_dep, eigen_dep, json_dep, catch_dep],
  link_whole: [test_main, test_gpu],
  link_depends: fake_cuda_libraries,
  override_options: ['optimization=0'],  # Catch2's macros take minutes to optimise, and nothing is timed.
  build_by_default: false,
)
# A process for each file, so that they share the cores. The browser's has only a hidden case, which runs below.
foreach source : test_sources
  name = import('fs').stem(source)
  if name.endswith('_test') and name != 'browser_test'
    test(name, tests, args: ['-#', '[#@0@]~[.]'.format(name)], depends: pcn_command, timeout: 600)
  endif
endforeach

# These have nothing to gain from a sanitizer.
if not sanitized
  test('gpu', tests, args: '~[fake-cuda]', env: ['PCN_TEST_GPU=1'], depends: pcn_command, timeout: 600, is_parallel: false)
  # Meson's default of perturbing freed memory would slow the compiler.
  foreach name, filter : has_cuda ? {'architectures': '*sm_100', 'spills': '[nvrtc]~*sm_100'} : {}
    test('nvrtc ' + name, tests, args: filter, env: ['MALLOC_PERTURB_=0'], timeout: 900, priority: 1)
  endforeach
  test('browser', find_program('report/in-browser'), args: tests, depends: pcn_command, timeout: 120)
  test(
    'installed copy',
    find_program('installed-copy'),
    args: [meson.project_source_root(), meson.project_build_root()],
    depends: [pcn_lib, pcn_command],
    timeout: 300,
  )
  test('kills', find_program('kills.py'), args: [pcn_command, '--kills', '8'], timeout: 300)
  if mpi_dep.found() and find_program('mpirun', required: false).found()
    test('ranks', find_program('parallel/ranks.py'), args: pcn_command, timeout: 600)
  endif
endif
if has_python
  subdir('python')
endif
