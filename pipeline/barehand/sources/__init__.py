"""Readers that turn a dataset on disk into `Sample`s, and the tables made from those."""
