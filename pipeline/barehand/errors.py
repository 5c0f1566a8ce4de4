class BarehandError(Exception):
    """A failure that the user can fix. The command line prints its message without a traceback."""
