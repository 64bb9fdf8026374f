profiling_includes = [include_directories('include')]
profiling_lib = static_library(
  'profiling',
  'json.cc',
  'registry.cc',
  'table.cc',
  include_directories: profiling_includes,
  dependencies: [fmt_dep, json_dep],
)
