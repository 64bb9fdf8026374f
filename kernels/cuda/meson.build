# Nothing of CUDA's is linked or compiled here. The libraries are opened when needed, and NVRTC compiles the kernels.
cuda_toolkit = dependency('cuda', version: '>=12.3', required: get_option('cuda'), include_type: 'system')
has_cuda = cuda_toolkit.found()
cuda_headers = cuda_toolkit.partial_dependency(compile_args: true, includes: true)
cuda_sources = files('absent.cc')
summary('CUDA backend', has_cuda, bool_yn: true)
if not has_cuda
  subdir_done()
endif
has_cudnn = meson.get_compiler('cpp').has_header('cudnn_graph.h', dependencies: cuda_headers)
summary('cuDNN', has_cudnn, bool_yn: true)

embedded_headers = custom_target(
  input: files(
    '../draw_formula.h',
    '../element_formulas.h',
    '../formulas-inl.h',
    '../include/pcn/kernels/opcodes.h',
    '../include/pcn/kernels/window.h',
    '../winograd_formulas-inl.h',
    'device/copy_message.h',
    'device/cursor.h',
    'device/formulas.h',
    'device/fragment.h',
    'device/gemm_tile.h',
    'device/im2col.h',
    'device/im2col_launch.h',
    'device/intrinsics.h',
    'device/reduction_tile.h',
    'device/run_tasks.h',
    'device/std/Random123/philox.h',
    'device/std/cstdint',
    'device/std/numbers',
    'device/task.h',
    'device/winograd.h',
  ),
  output: 'embedded_headers.cc',
  command: [find_program('embed-headers'), '@INPUT@'],
  capture: true,
)
cuda_sources = [embedded_headers] + files(
  'blas.cc',
  'body_source.cc',
  'cuda_backend.cc',
  'cuda_executable.cc',
  has_cudnn ? 'cudnn.cc' : 'cudnn_absent.cc',
  'device_profile.cc',
  'devices.cc',
  'disk_cache.cc',
  'driver.cc',
  'feed.cc',
  'gpu.cc',
  'im2col_plan.cc',
  'library_calls.cc',
  'memory_plan.cc',
  'nccl_communicator.cc',
  'nvrtc.cc',
  'peak.cc',
  'resident.cc',
  'select_kernels.cc',
  'self_check.cc',
  'task_launches.cc',
  'tiling.cc',
)
