train_classifier = executable('train-classifier', 'train_classifier.cc', dependencies: pcn_dep)
