"""Progress and notices, on standard error."""

import sys

from tqdm import tqdm


def progress(label: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    """A bar that redraws often on a terminal and seldom in a log."""
    seconds = 0.2 if sys.stderr.isatty() else 15
    return tqdm(desc=label, total=total, initial=done, unit=f" {unit}", mininterval=seconds, maxinterval=60)


def notice(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
