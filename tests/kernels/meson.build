test_sources += files('bfloat16_test.cc', 'cpu_paths_test.cc', 'image_test.cc', 'operations_test.cc', 'recorder_test.cc')
