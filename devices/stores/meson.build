embedded += custom_target(input: meson.project_source_root() / 'tuning/defaults.json',
  output: 'defaults.h', command: [embed, '@INPUT@', '@OUTPUT@'])
