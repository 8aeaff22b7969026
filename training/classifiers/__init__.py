"""Training of the window classifiers: on rendered scenes, on image crops, or by co-training."""
