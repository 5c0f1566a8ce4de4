"""Whether this machine can do what a workspace asks of it. No check downloads a model or writes to a remote."""
