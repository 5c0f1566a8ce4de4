"""Writing a video again, with some pixels replaced and all else as it was."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from barehand.media.video import CONTAINERS, Colours, decoded, opened

# By the input's codec: the encoder, and its options for high quality and for none lost. Others become H.264.
ENCODERS: dict[str, tuple[str, dict[str, str], dict[str, str]]] = {
    "h264": ("libx264", {"crf": "16", "preset": "fast"}, {"qp": "0", "preset": "veryfast"}),
    "hevc": ("libx265", {"crf": "18", "x265-params": "log-level=error"}, {"x265-params": "lossless=1:log-level=error"}),
    **dict.fromkeys(["vp8", "vp9", "av1"], ("libvpx-vp9", {"crf": "18", "b": "0"}, {"lossless": "1"})),
    **{codec: (codec, {}, {}) for codec in ("ffv1", "ffvhuff", "huffyuv", "png", "rawvideo", "utvideo")},
}
BAND_ROWS = 64  # an edited frame is converted in bands, and only in those that changed
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")


class Shot:
    """A decoded frame on its way to the encoder."""

    def __init__(self, number: int, frame: Any, colours: Colours) -> None:
        self.number, self.frame, self._colours = number, frame, colours
        self._rgb: np.ndarray | None = None

    def rgb(self) -> np.ndarray:
        """As `video.frames` gives it."""
        if self._rgb is None:
            self._rgb = self._colours.to_rgb(self.frame)
        return self._rgb

    def replace(self, edited: np.ndarray) -> None:
        """A trip through RGB moves every sample a little, so only those are taken that the edit moved."""
        stored = [np.rot90(rgb, -self.frame.rotation // 90) for rgb in (self.rgb(), edited)]
        self.frame.make_writable()
        for top in range(0, self.frame.height, BAND_ROWS):
            before, after = (np.ascontiguousarray(rgb[top : top + BAND_ROWS]) for rgb in stored)
            if np.array_equal(before, after):
                continue
            coded = (self._colours.from_rgb(band, self.frame) for band in (before, after))
            for plane, old, new in zip(_samples(self.frame), *map(_samples, coded), strict=True):
                width = min(plane.shape[1], new.shape[1])  # rows are padded, each frame's in its own way
                first = top // round(self.frame.height / len(plane))  # colour may have fewer rows
                kept = plane[first : first + len(new), :width]
                np.copyto(kept, new[:, :width], where=old[:, :width] != new[:, :width])


def rewrite(path: Path, out: Path, edit: Callable[[Iterator[Shot]], Iterator[Shot]], lossless: bool) -> None:
    """`edit` passes on every shot, in order. Audio is copied, not encoded again."""
    with opened(path) as (container, stream), av.open(str(out), "w", CONTAINERS[path.suffix.lower()]) as output:
        output.metadata.update(container.metadata)
        encoder, colours = _encoder_like(path, stream, output, lossless), Colours()
        copies = {audio.index: output.add_stream_from_template(audio) for audio in container.streams.audio}

        def video_packets() -> Iterator[Any]:
            for packet in container.demux(stream, *container.streams.audio):
                if packet.stream is stream:
                    yield packet
                elif packet.size:
                    packet.stream = copies[packet.stream.index]
                    output.mux(packet)

        frames = (frame.reformat(format=_editable(frame.format)) for frame in decoded(video_packets()))
        for shot in edit(Shot(number, frame, colours) for number, frame in enumerate(frames)):
            shot.frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(encoder.encode(shot.frame))
        output.mux(encoder.encode())


def _encoder_like(path: Path, stream: Any, output: Any, lossless: bool) -> Any:
    source = stream.codec_context
    codec, lossy, exact = ENCODERS.get(source.codec.canonical_name, ENCODERS["h264"])
    if codec == "libx264" and (source.format.is_rgb or source.format.has_palette):
        codec = "libx264rgb"
    encoder = output.add_stream(codec, stream.guessed_rate, options=exact if lossless else lossy)
    encoder.thread_type = "AUTO"  # whole frames, so that it encodes while the next ones are recovered
    encoder.width, encoder.height = source.width, source.height
    encoder.pix_fmt = _layout_for(encoder.codec_context.codec, source)
    if output.format.name == "avi":
        encoder.codec_context.max_b_frames = 0  # it cannot time frames that are stored out of order
    encoder.time_base = encoder.codec_context.time_base = stream.time_base
    encoder.codec_context.sample_aspect_ratio = stream.sample_aspect_ratio or Fraction(1)
    for tag in COLOUR_TAGS:
        setattr(encoder.codec_context, tag, getattr(source, tag))
    with opened(path) as (container, again):  # the display matrix comes with the frames
        matrix = next(container.decode(again)).side_data.get("DISPLAYMATRIX")
        if matrix is not None:
            encoder.set_display_matrix(np.frombuffer(matrix, np.int32).tolist())
    return encoder


def _layout_for(codec: Any, source: Any) -> str:
    """The source's, or the closest that the encoder takes."""
    layouts, wanted = codec.video_formats or [], _editable(source.format)
    if codec.name == "libx264" and (source.width % 2 or source.height % 2):  # it cannot halve an odd side's colour
        layouts = [layout for layout in layouts if layout.chroma_width(2) == 2]
    supported = [layout.name for layout in layouts] or [wanted]
    closest: Any = av.codec.find_best_pix_fmt_of_list(supported, wanted)[0]
    return wanted if wanted in supported else closest.name


def _editable(layout: Any) -> str:
    """A palette has no room for new colours."""
    return "bgr24" if layout.has_palette else layout.name


def _samples(frame: Any) -> list[np.ndarray]:
    dtype = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    return [np.frombuffer(plane, dtype).reshape(plane.height, -1) for plane in frame.planes]
