"""Reading a marker file, whichever program exported it."""

from pathlib import Path

from barehand.errors import BarehandError
from barehand.mocap import c3d, motive, qualisys, trc, vicon
from barehand.mocap.take import Take
from barehand.store.text import read_cells

TAKE_SUFFIXES = {".c3d", ".trc", ".csv", ".tsv"}
# Each returns None for rows that are not its own.
TEXT_FORMATS = {"TRC": trc.read, "Vicon": vicon.read, "Motive": motive.read, "Qualisys": qualisys.read}


def read_take(path: Path) -> Take:
    layout = "C3D"
    try:
        if path.suffix.lower() == ".c3d":
            return c3d.read(path)
        rows = read_cells(path)
        for layout, read in TEXT_FORMATS.items():  # noqa: B007  (the error names it)
            if take := read(rows):
                return take
    except (ValueError, KeyError, IndexError) as error:
        cause = error if isinstance(error, ValueError) else f"its header is incomplete ({error})"
        raise BarehandError(f"{path} cannot be read as {layout}: {cause}") from error
    raise BarehandError(f"{path} is not C3D, nor an export of {', '.join(TEXT_FORMATS)} with its header")
