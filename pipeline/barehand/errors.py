class BarehandError(Exception):
    """A failure that the user can fix. The command line prints its message without a traceback.

    Arguments after the first are details, such as each file that failed, and get an indented line each.
    """

    def __str__(self) -> str:
        return "\n  ".join(map(str, self.args))


class NetworkError(BarehandError):
    """A server was out of reach or too busy. Unlike bad data or a refusal, this may pass if tried again."""
