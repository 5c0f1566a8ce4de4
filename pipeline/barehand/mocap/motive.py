"""OptiTrack Motive's CSV. Only real markers are taken, not those that it solves for."""

from barehand.mocap.take import Take, coordinates, frame_times, row_starting, to_metres


def read(rows: list[list[str]]) -> Take | None:
    if (start := row_starting(rows, "format version")) is None:
        return None
    header = dict(zip(map(str.lower, rows[start][::2]), rows[start][1::2], strict=False))
    if (titles := row_starting(rows, "frame")) is None:
        raise ValueError("no row starts with Frame")
    if header.get("coordinate space", "global").lower() != "global":
        raise ValueError("its coordinates are local; export them in the global space")
    if (types := next((i for i in range(titles) if "marker" in map(str.lower, rows[i])), None)) is None:
        raise ValueError("it has no column of type Marker")
    kinds, names = rows[types : types + 2]
    columns = [i for i, kind in enumerate(kinds) if kind.lower() == "marker" and rows[titles][i].upper() == "X"]
    data = rows[titles + 1 :]
    positions = coordinates(data, columns, len(rows[titles])) * to_metres(header["length units"])
    return Take([names[column] for column in columns], frame_times(data, header["export frame rate"], 0), positions)
