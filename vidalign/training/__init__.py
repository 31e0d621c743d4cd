"""Data sets, augmentation, one trainer a model, and evaluation."""
