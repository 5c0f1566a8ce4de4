"""Scores: distances between sets of images, and errors against a known truth."""
