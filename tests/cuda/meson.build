test_sources += files('gpu_command_test.cc')
real_nvrtc = ''
if has_cuda
  # By its path, since the fake has its name. Without a toolkit's directory, it is among the system's libraries.
  real_nvrtc = 'libnvrtc.so'
  toolkit_root = run_command('sh', '-c', 'echo "${CUDA_PATH:-/usr/local/cuda}"', check: true).stdout().strip()
  if import('fs').exists(toolkit_root / 'lib64' / real_nvrtc)
    real_nvrtc = toolkit_root / 'lib64' / real_nvrtc
  endif
  test_sources += files(
    'backend_test.cc',
    'fake_driver_test.cc',
    'generated_kernels_test.cc',
    'launch_count_test.cc',
    'nvrtc_test.cc',
  )
endif
