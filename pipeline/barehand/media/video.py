"""Reading a video's frames, in turn or by their times."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorTrc, VideoReformatter

from barehand.errors import BarehandError

CONTAINERS = {".avi": "avi", ".m4v": "mp4", ".mkv": "matroska", ".mov": "mov", ".mp4": "mp4", ".webm": "webm"}
HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


def is_video(path: PurePath) -> bool:
    return path.suffix.lower() in CONTAINERS


def frames(path: Path) -> Iterator[np.ndarray]:
    """Each frame as a player shows it: upright, 8-bit RGB."""
    return (image for _, image in _frames_from(path, None))


class Frame(NamedTuple):
    """One frame of a video, not yet decoded."""

    path: Path
    pts: int
    seconds: float  # since the first frame

    def rgb(self) -> np.ndarray:
        """Quick when frames are asked for in order."""
        return _cursor(self.path, self.path.stat().st_mtime_ns).read(self)


def list_frames(path: Path) -> list[Frame]:
    with opened(path) as (container, stream):
        packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
        stamps = sorted(packet.dts if packet.pts is None or _is_untimed(stream) else packet.pts for packet in packets)
        return [Frame(path, pts, float((pts - stamps[0]) * stream.time_base)) for pts in stamps]


class _Cursor:
    def __init__(self) -> None:
        self.frames: Iterator[tuple[int, np.ndarray]] = iter(())
        self.last: tuple[Frame, np.ndarray] | None = None

    def read(self, frame: Frame) -> np.ndarray:
        if self.last and self.last[0] == frame:
            return self.last[1]
        if not self.last or not 0 < frame.seconds - self.last[0].seconds < 1:
            self.frames = _frames_from(frame.path, frame.pts)
        self.last = None
        for pts, image in self.frames:
            if pts >= frame.pts:
                self.last = frame, image
                return image
        raise BarehandError(f"its frame at {frame.seconds:.3f} s cannot be decoded")


@lru_cache(maxsize=1)
def _cursor(_path: Path, _modified: int) -> _Cursor:
    return _Cursor()


def _frames_from(path: Path, first: int | None) -> Iterator[tuple[int, np.ndarray]]:
    colours = Colours()
    with opened(path) as (container, stream):
        if first is not None:
            container.seek(first, stream=stream)
        for frame in decoded(container.demux(stream)):
            if first is None or frame.pts >= first:
                yield frame.pts, colours.to_rgb(frame)


def decoded(packets: Iterable[Any]) -> Iterator[Any]:
    """Their frames, each with the `pts` that `list_frames` gives it."""
    places: deque[int] = deque()
    for packet in packets:
        if packet.size and _is_untimed(packet.stream):
            places.append(packet.dts)
        for frame in packet.decode():
            frame.pts = places.popleft() if places else frame.best_effort_timestamp
            yield frame


def _is_untimed(stream: Any) -> bool:
    """AVI stores only each packet's place. For these codecs, the times that FFmpeg guesses can run backwards."""
    return stream.container.format.name == "avi" and stream.codec_context.name in ("h264", "hevc")


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        # Only these demuxers, so that a playlist under a video's name cannot make FFmpeg open other files or URLs.
        with path.open("rb") as file, av.open(file, "r", options={"format_whitelist": "avi,mov,matroska"}) as container:
            if not container.streams.video:
                raise BarehandError("it has no video stream")
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            if stream.codec_context.color_trc in HDR_TRANSFERS:
                raise BarehandError("HDR video is not supported; convert it to SDR")
            yield container, stream
    except av.FFmpegError as error:
        raise BarehandError(f"cannot read or write the video: {error.strerror}") from error


class Colours(threading.local):
    """Conversions by a frame's own matrix and range. Each thread keeps its scalers, which are slow to set up."""

    def __init__(self) -> None:
        self._forward, self._backward = VideoReformatter(), VideoReformatter()

    def to_rgb(self, frame: Any) -> np.ndarray:
        """Upright."""
        stored = self._forward.reformat(frame, format="rgb24", src_color_range=frame.color_range).to_ndarray()
        # Always a copy. Holding FFmpeg's aligned blocks for some frames fragments the heap, by a gigabyte at 1080p.
        return np.rot90(stored, frame.rotation // 90).copy()

    def from_rgb(self, rgb: np.ndarray, like: Any) -> Any:
        """Coded as the frame `like` is."""
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
        frame.colorspace = like.colorspace
        return self._backward.reformat(
            frame, format=like.format, interpolation="AREA", dst_color_range=like.color_range, threads=1
        )
