# They have the file names of NVIDIA's libraries, and are never installed.
fake_cuda_libraries = []
if not has_cuda
  subdir_done()
endif

# Many tests run through these, so they are optimised even where the rest is not.
fake_options = {
  'override_options': ['optimization=' + (sanitized ? '1' : '2')],
  'build_by_default': false,
}
compiler = meson.get_compiler('cpp')
fake_driver = shared_library(
  'cuda',
  'devices.cc',
  'kernels.cc',
  'streams.cc',
  soversion: '1',
  cpp_args: sanitized ? ['-fno-sanitize=all'] : [],  # The sanitizers do not follow a switch of fibers.
  dependencies: [cuda_headers, dependency('threads'), compiler.find_library('boost_context'), compiler.find_library('dl')],
  kwargs: fake_options,
)
fake_cuda_libraries = [fake_driver]

fake_versions = {
  'cublas': compiler.get_define('CUBLAS_VER_MAJOR', prefix: '#include <cublas_v2.h>', dependencies: cuda_headers),
  'nvrtc': cuda_toolkit.version().split('.')[0],
}
if has_cudnn
  fake_versions += {'cudnn': compiler.get_define('CUDNN_MAJOR', prefix: '#include <cudnn_version.h>', dependencies: cuda_headers)}
endif
if compiler.has_header('nccl.h', dependencies: cuda_headers)
  fake_versions += {'nccl': '2'}
endif
foreach name, version : fake_versions
  fake_cuda_libraries += shared_library(
    name,
    name + '.cc',
    soversion: version,
    cpp_args: '-DPCN_FAKE_CUDA_DIRECTORY="@0@"'.format(meson.current_source_dir()),
    link_with: fake_driver,
    dependencies: [cuda_headers, dependency('threads')],
    kwargs: fake_options,
  )
endforeach
