"""The ensemble of regressions: HOG, SVR cascades and their GBRT fusion."""
