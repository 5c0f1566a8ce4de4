"""Datasets as they are published: files, manifests and versions."""
