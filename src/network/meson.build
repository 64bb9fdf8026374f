src_sources += files('graph.cc', 'network.cc')
