src_sources += files(
  'axis.cc',
  'compare.cc',
  'confusion_section.cc',
  'energy_section.cc',
  'heat_map.cc',
  'html.cc',
  'line_chart.cc',
  'page.cc',
  'profile_section.cc',
  'report.cc',
  'run_record.cc',
  'series.cc',
)
