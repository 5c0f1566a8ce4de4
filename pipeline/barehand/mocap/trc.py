"""TRC, as OpenSim and Pose2Sim write it."""

from barehand.mocap.take import Take, coordinates, frame_times, row_starting, to_metres


def read(rows: list[list[str]]) -> Take | None:
    if (keys := row_starting(rows, "datarate")) is None:
        return None
    header = dict(zip(map(str.lower, rows[keys]), rows[keys + 1], strict=False))
    names, data = [name for name in rows[keys + 2][2:] if name], rows[keys + 4 :]
    if len(names) != float(header["nummarkers"]):
        raise ValueError(f"it names {len(names)} markers, but NumMarkers is {header['nummarkers']}")
    width = 2 + 3 * len(names)
    positions = coordinates(data, list(range(2, width, 3)), width) * to_metres(header["units"])
    return Take(names, frame_times(data, header["datarate"], first_frame=1), positions)
