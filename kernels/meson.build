kernels_includes = profiling_includes + include_directories('include')
meson.get_compiler('cpp').has_header('Random123/philox.h', required: true)
hwy_dep = dependency('libhwy', version: '>=1.0.3', include_type: 'system')

# Under a sanitizer the inner loops alone are optimised, and only for this machine's instruction set. A bad
# pointer in them shows when it is used; checking it beforehand too would take minutes to compile.
simd_lib = static_library(
  'simd',
  'cpu/simd/kernels.cc',
  cpp_args: sanitized ? ['-O1', '-march=native', '-DHWY_COMPILE_ONLY_STATIC', '-fno-sanitize=null,alignment,pointer-overflow,object-size'] : [],
  include_directories: kernels_includes,
  dependencies: [fmt_dep, hwy_dep],
)

subdir('cuda')

kernels_lib = static_library(
  'kernels',
  'aligned_memory.cc',
  'array.cc',
  'backend.cc',
  'cache_directory.cc',
  'error.cc',
  'program.cc',
  'timed_step.cc',
  'variable.cc',
  'cpu/available_threads.cc',
  'cpu/bands.cc',
  'cpu/claims.cc',
  'cpu/compiled_chain.cc',
  'cpu/convolution_plan.cc',
  'cpu/convolution_step.cc',
  'cpu/cpu_backend.cc',
  'cpu/direct_convolver.cc',
  'cpu/layout.cc',
  'cpu/peak.cc',
  'cpu/pointwise_pass.cc',
  'cpu/product_step.cc',
  'cpu/round_trip.cc',
  'cpu/row_steps.cc',
  'cpu/schedule.cc',
  'cpu/thread_pool.cc',
  'cpu/tiling.cc',
  'cpu/turned_steps.cc',
  'cpu/turning.cc',
  'cpu/winograd_convolver.cc',
  'passes/assign_layouts.cc',
  'passes/build_graph.cc',
  'passes/fuse.cc',
  'passes/graph.cc',
  'record/image.cc',
  'record/lower.cc',
  'record/noise.cc',
  'record/parts.cc',
  'record/place_buffers.cc',
  'record/recorder.cc',
  'record/trace.cc',
  'record/value.cc',
  'reference/reference_backend.cc',
  cuda_sources,
  link_whole: simd_lib,
  cpp_pch: precompiled,
  include_directories: kernels_includes,
  dependencies: [
    fmt_dep,
    cuda_headers,
    eigen_dep,
    hwy_dep,
    meson.get_compiler('cpp').find_library('dl'),
    dependency('threads'),
  ],
)
