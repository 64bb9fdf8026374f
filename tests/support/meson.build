# Apart, since it must define a macro before Catch2 is read, and the others have read it in their precompiled header.
test_main = static_library(
  'main',
  'main.cc',
  include_directories: include_directories('..'),
  dependencies: [pcn_dep.partial_dependency(includes: true), catch_dep],
  override_options: ['optimization=0'],
  build_by_default: false,
)

fake_cuda_files = []
foreach fake_cuda : fake_cuda_libraries
  fake_cuda_files += fake_cuda.full_path()
endforeach
test_gpu = static_library(
  'gpu',
  'gpu.cc',
  cpp_args: [
    '-DPCN_FAKE_CUDA_LIBRARIES="@0@"'.format(':'.join(fake_cuda_files)),
    '-DPCN_TEST_KERNEL_CACHE="@0@"'.format(test_kernel_cache),
  ],
  include_directories: include_directories('..'),
  dependencies: [pcn_dep.partial_dependency(includes: true), fmt_dep],
  override_options: ['optimization=0'],
  build_by_default: false,
)
