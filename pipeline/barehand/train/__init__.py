"""One training loop, and one objective a file."""
