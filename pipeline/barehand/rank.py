import os


def rank() -> int:
    """This process's number among those that train together, as torchrun gives it."""
    return int(os.environ.get("RANK", 0))
