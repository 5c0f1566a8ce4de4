"""A workspace: a git and DVC repository with the graph and its parameters."""
