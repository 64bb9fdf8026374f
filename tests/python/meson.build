test(
  'python',
  python,
  args: ['-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir()],
  env: {
    'PYTHONPATH': meson.project_build_root() / 'python',
    'PCN_KERNEL_CACHE': test_kernel_cache,
    'PCN_COMMAND': pcn_command.full_path(),
    'PCN_FAKE_CUDA_LIBRARIES': has_cuda ? meson.project_build_root() / 'tests' / 'fake_cuda' : '',
  },
  depends: [extension, package, pcn_command, fake_cuda_libraries],
  timeout: 600,
)
