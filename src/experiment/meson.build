src_deps += dependency('tomlplusplus', include_type: 'system')
src_sources += files(
  'experiment.cc',
  'final_records.cc',
  'keys.cc',
  'messages.cc',
  'read.cc',
  'records.cc',
  'run.cc',
  'run_folder.cc',
  'saved_run.cc',
  'slowdown.cc',
  'write.cc',
)
