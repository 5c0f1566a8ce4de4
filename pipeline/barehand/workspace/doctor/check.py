from collections.abc import Callable

# A topic, and a function that returns what it found, or raises with what is wrong and how to fix it.
Check = tuple[str, Callable[[], str]]


class Note(Exception):
    """Worth knowing, but nothing that stops a run."""
