"""Samples: arrays, files and the papers' data sets."""
