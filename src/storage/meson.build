src_sources += files('byte_source.cc', 'elements.cc', 'file.cc', 'safetensors.cc', 'weights.cc')
