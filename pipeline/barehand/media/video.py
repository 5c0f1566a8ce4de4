"""Streaming a video's frames, and writing it again with some pixels replaced and all else as it was."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorTrc, VideoReformatter

from barehand.errors import BarehandError
from barehand.media.patch import Patch

CONTAINERS = {".avi": "avi", ".m4v": "mp4", ".mkv": "matroska", ".mov": "mov", ".mp4": "mp4", ".webm": "webm"}
# By the input's codec: the encoder, and its options for high quality and for none lost. Others become H.264.
ENCODERS: dict[str, tuple[str, dict[str, str], dict[str, str]]] = {
    "h264": ("libx264", {"crf": "16", "preset": "fast"}, {"qp": "0", "preset": "veryfast"}),
    "hevc": ("libx265", {"crf": "18", "x265-params": "log-level=error"}, {"x265-params": "lossless=1:log-level=error"}),
    **dict.fromkeys(["vp8", "vp9", "av1"], ("libvpx-vp9", {"crf": "18", "b": "0"}, {"lossless": "1"})),
    **{codec: (codec, {}, {}) for codec in ("ffv1", "ffvhuff", "huffyuv", "png", "rawvideo", "utvideo")},
}
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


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
    with _opened(path) as (container, stream):
        packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
        stamps = sorted(packet.dts if packet.pts is None else packet.pts for packet in packets)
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
    colours = _Colours()
    with _opened(path) as (container, stream):
        if first is not None:
            container.seek(first, stream=stream)
        for frame in container.decode(stream):
            if first is None or frame.best_effort_timestamp >= first:
                yield (
                    frame.best_effort_timestamp,
                    np.ascontiguousarray(np.rot90(colours.to_rgb(frame), frame.rotation // 90)),
                )


def frame_count(path: Path) -> int | None:
    """As the header states it, if it does; good for a progress bar only."""
    with _opened(path) as (_, stream):
        return stream.frames or None


def rewrite(path: Path, out: Path, patches_for: Callable[[np.ndarray], Sequence[Patch]], lossless: bool) -> None:
    """`patches_for` is called with each of `frames(path)` in turn. Audio is copied, not encoded again."""
    colours = _Colours()
    with _opened(path) as (container, stream), av.open(str(out), "w", CONTAINERS[path.suffix.lower()]) as output:
        output.metadata.update(container.metadata)
        encoder = _encoder_like(path, stream, output, lossless)
        copies = {audio.index: output.add_stream_from_template(audio) for audio in container.streams.audio}
        for packet in container.demux(stream, *container.streams.audio):
            if packet.stream is stream:
                for frame in packet.decode():
                    output.mux(encoder.encode(_patched(frame, patches_for, colours)))
            elif packet.size:
                packet.stream = copies[packet.stream.index]
                output.mux(packet)
        output.mux(encoder.encode())


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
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


def _encoder_like(path: Path, stream: Any, output: Any, lossless: bool) -> Any:
    source = stream.codec_context
    codec, lossy, exact = ENCODERS.get(source.codec.canonical_name, ENCODERS["h264"])
    if codec == "libx264" and source.format.is_rgb:
        codec = "libx264rgb"
    encoder = output.add_stream(codec, stream.guessed_rate, options=exact if lossless else lossy)
    encoder.thread_type = "AUTO"  # whole frames, so that it encodes while the next ones are recovered
    encoder.width, encoder.height = source.width, source.height
    supported = [layout.name for layout in encoder.codec_context.codec.video_formats or [source.format]]
    closest: Any = av.codec.find_best_pix_fmt_of_list(supported, source.pix_fmt)[0]
    encoder.pix_fmt = source.pix_fmt if source.pix_fmt in supported else closest.name
    encoder.time_base = encoder.codec_context.time_base = stream.time_base
    encoder.codec_context.sample_aspect_ratio = stream.sample_aspect_ratio or Fraction(1)
    for tag in COLOUR_TAGS:
        setattr(encoder.codec_context, tag, getattr(source, tag))
    with _opened(path) as (container, again):  # the display matrix comes with the frames
        matrix = next(container.decode(again)).side_data.get("DISPLAYMATRIX")
        if matrix is not None:
            encoder.set_display_matrix(np.frombuffer(matrix, np.int32).tolist())
    return encoder


def _patched(frame: Any, patches_for: Callable[[np.ndarray], Sequence[Patch]], colours: "_Colours") -> Any:
    before = colours.to_rgb(frame)
    patches = patches_for(np.ascontiguousarray(np.rot90(before, frame.rotation // 90)))
    frame.pict_type = av.video.frame.PictureType.NONE
    if not patches:
        return frame
    after = before.copy()
    for patch in patches:
        patch.apply(np.rot90(after, frame.rotation // 90))
    # A trip through RGB moves every sample a little. Take only those that the patches moved.
    unpatched, patched = (_samples(colours.from_rgb(rgb, frame)) for rgb in (before, after))
    frame.make_writable()
    for kept, old, new in zip(_samples(frame), unpatched, patched, strict=True):
        width = min(kept.shape[1], new.shape[1])  # rows are padded, each frame's in its own way
        np.copyto(kept[:, :width], new[:, :width], where=old[:, :width] != new[:, :width])
    return frame


def _samples(frame: Any) -> list[np.ndarray]:
    dtype = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1) for plane in frame.planes]


class _Colours:
    """Conversions by a frame's own matrix and range. Each direction keeps its scaler, which is slow to set up."""

    def __init__(self) -> None:
        self._forward, self._backward = VideoReformatter(), VideoReformatter()

    def to_rgb(self, frame: Any) -> np.ndarray:
        return self._forward.reformat(frame, format="rgb24", src_color_range=frame.color_range).to_ndarray()

    def from_rgb(self, rgb: np.ndarray, like: Any) -> Any:
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
        frame.colorspace = like.colorspace
        return self._backward.reformat(
            frame, format=like.format, interpolation="AREA", dst_color_range=like.color_range
        )
