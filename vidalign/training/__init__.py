"""What `vidalign train` and `vidalign evaluate` need: annotations, augmentation, trainers and scores."""
