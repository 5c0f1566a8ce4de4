class BarehandError(Exception):
    """A failure that the user can fix. The command line prints its message without a traceback."""


class NetworkError(BarehandError):
    """A server was out of reach or too busy. Unlike bad data or a refusal, this may pass if tried again."""
