"""Streaming a video's frames, and writing it again with some pixels replaced and all else as it was."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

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
    colours = _Colours()
    with _opened(path) as (container, stream):
        for frame in container.decode(stream):
            yield np.ascontiguousarray(np.rot90(colours.to_rgb(frame), frame.rotation // 90))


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
    encoder.width, encoder.height = source.width, source.height
    supported = [layout.name for layout in encoder.codec_context.codec.video_formats or [source.format]]
    encoder.pix_fmt = av.codec.find_best_pix_fmt_of_list(supported, source.pix_fmt)[0]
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
