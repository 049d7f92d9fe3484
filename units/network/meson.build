sources += files('windows.c')
unit_files += files('adam.yaml', 'conv.yaml', 'log_softmax.yaml', 'momentum.yaml', 'softmax.yaml')
