sources += files('windows.c')
unit_files += files('adam.yaml', 'conv.yaml', 'momentum.yaml')
