"""Encoding frames as their source was encoded, or as nearly as the container allows."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from typing import Any

import av
import cv2
import numpy as np
from av.codec.context import Flags

from barehand.errors import BarehandError
from barehand.hardware import threads
from barehand.media.checkpoint import Checkpoint, Entry
from barehand.media.decoding import frame_rate
from barehand.media.shot import display_matrix, editable

# The encoder, and its options for high quality and for none lost, if it can do that.
Encoder = tuple[str, dict[str, str], dict[str, str] | None]

# By default x264 would hold about 20 frames, at 50 MB each in 4K.
X264 = {"preset": "veryfast", "rc-lookahead": "1", "bf": "1", "x264-params": "sync-lookahead=0"}
# By the input's codec. Others become H.264.
ENCODERS: dict[str, Encoder] = {
    "h264": ("libx264", X264 | {"crf": "13"}, X264 | {"qp": "0"}),
    "hevc": ("libx265", {"crf": "18", "x265-params": "log-level=error"}, {"x265-params": "lossless=1:log-level=error"}),
    **dict.fromkeys(["vp8", "vp9", "av1"], ("libvpx-vp9", {"crf": "18", "b": "0"}, {"lossless": "1"})),
    **{codec: (codec, {}, {}) for codec in ("ffv1", "ffvhuff", "huffyuv", "png", "rawvideo", "utvideo")},
}
FINEST = {"qmin": "1", "qmax": "2", "b": "200M"}
# By the muxer, where its players expect one codec.
ONLY_ENCODER: dict[str, Encoder] = {
    "asf": ("wmv2", FINEST, None),
    "dv": ("dvvideo", {}, None),
    "gif": ("gif", {}, {}),
    "mjpeg": ("mjpeg", FINEST, None),
    "ogg": ("libvpx", {"crf": "4", "b": "200M", "qmax": "10"}, None),
    **dict.fromkeys(["mpeg2video", "mxf", "vob"], ("mpeg2video", FINEST, None)),
    **dict.fromkeys(["ivf", "webm"], ENCODERS["vp9"]),
}
HOLDS_H264 = ("asf", "mxf", "vob")  # though few players expect it there
BOTTOM_FIELD_FIRST = (3, 5)  # of FFmpeg's field orders
COLOUR_TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")


def add_stream_like(source: Any, frame: Any, output: Any, lossless: bool) -> Any:
    """`frame` is the first of the stream `source`."""
    codec, options = _encoder_for(source, frame, output.format.name, lossless)
    stream = output.add_stream(codec, frame_rate(source), options=options, width=frame.width, height=frame.height)
    encoder = stream.codec_context
    encoder.thread_type = "AUTO"  # whole frames, so that it encodes while the next ones are recovered
    encoder.thread_count = threads()
    encoder.pix_fmt = _layout_for(encoder.codec, frame)
    if output.format.name == "avi":
        encoder.options["bf"] = "0"  # it cannot time frames that are stored out of order
    counts_frames = codec == "mpeg2video" or output.format.name in ("dv", "mxf", "ogg", "yuv4mpegpipe")
    stream.time_base = encoder.time_base = 1 / Fraction(frame_rate(source)) if counts_frames else source.time_base
    encoder.sample_aspect_ratio = source.sample_aspect_ratio or Fraction(1)
    for tag in COLOUR_TAGS:
        setattr(encoder, tag, getattr(source.codec_context, tag))
    encoder.field_order = source.codec_context.field_order
    if frame.interlaced_frame and codec in ("libx264", "mpeg2video") and frame.height % 4 == 0:
        encoder.flags |= Flags.interlaced_dct | Flags.interlaced_me
        if codec == "libx264" and encoder.field_order in BOTTOM_FIELD_FIRST:
            encoder.options["x264-params"] += ":bff=1"
    if source.codec_context.codec_tag == "hvc1" and output.format.name in ("mov", "mp4"):
        encoder.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default
    stream.set_display_matrix(display_matrix(frame))
    return stream


def _encoder_for(source: Any, frame: Any, muxer: str, lossless: bool) -> tuple[str, dict[str, str]]:
    name = source.codec_context.codec.canonical_name
    codec, lossy, exact = ENCODERS.get(name, ENCODERS["h264"])
    if muxer in ONLY_ENCODER and not (muxer in HOLDS_H264 and (lossless or name == "h264")):
        codec, lossy, exact = ONLY_ENCODER[muxer]
    if lossless and exact is None:
        raise BarehandError("its format cannot hold lossless video; convert it to MKV first")
    if codec == "libx264" and (frame.format.is_rgb or frame.format.has_palette):
        codec = "libx264rgb"
    return codec, exact if lossless and exact is not None else lossy


def _layout_for(codec: Any, frame: Any) -> str:
    """The source's, or the closest that the encoder takes."""
    if codec.name == "gif":
        return "pal8"
    layouts, source = codec.video_formats or [], frame.format
    wanted = editable(source) if source.has_palette or source.is_bayer else source.name
    if codec.name in ("libx264", "libx265") and (frame.width % 2 or frame.height % 2):
        layouts = [layout for layout in layouts if layout.chroma_width(2) == 2]  # they cannot halve an odd side
    supported = [layout.name for layout in layouts] or [wanted]
    closest: Any = av.codec.find_best_pix_fmt_of_list(supported, wanted)[0]
    return wanted if wanted in supported else closest.name


class Track:
    """A video stream that is being written, from frames in `time_base`. Run through `replay` before any `write`."""

    def __init__(self, stream: Any, time_base: Fraction, checkpoint: Checkpoint | None, name: str) -> None:
        stream.container.start_encoding()
        self._stream, self._encoder, self._time_base = stream, stream.codec_context, time_base
        self._log = checkpoint.log(name, self._encoder) if checkpoint else None
        self._inside: deque[int] = deque()  # as many of the latest timestamps as the encoder holds frames
        self._times: dict[int, tuple[int, int]] = {}  # the true start and duration, by the timestamp that it was given
        self._ticks = count()
        self._last_dts: int | None = None
        self.latest_pts = -(2**63)

    def replay(self) -> Iterator[None]:
        """Writes the packets of an earlier run, pausing after each."""
        for entry in self._log.replay() if self._log else ():
            packet = av.Packet(entry.data)
            packet.pts, packet.dts, packet.duration, packet.is_keyframe = entry[:4]
            packet.stream, packet.time_base = self._stream, self._time_base
            self.latest_pts, self._last_dts = max(self.latest_pts, entry.pts), entry.dts
            self._stream.container.mux(packet)
            yield

    def write(self, frame: Any) -> None:
        if (frame.width, frame.height) != (self._encoder.width, self._encoder.height):
            raise BarehandError(f"its size changes to {frame.width} x {frame.height} part way; split it there")
        # Some encoders can only count frames. Their packets get the true times back.
        pts = frame.pts if self._encoder.time_base == self._time_base else next(self._ticks)
        self._inside.append(frame.pts)
        self._times[pts] = frame.pts, frame.duration
        frame = _with_palette(frame) if self._encoder.pix_fmt == "pal8" else frame
        frame.pts, frame.time_base, frame.pict_type = pts, self._encoder.time_base, av.video.frame.PictureType.NONE
        self._mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._mux(self._stream.encode())

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _mux(self, packets: list[Any]) -> None:
        for packet in packets:
            delay = round((packet.pts - packet.dts) * self._encoder.time_base / self._time_base)
            packet.pts, packet.duration = self._times.pop(packet.pts)
            packet.dts, packet.time_base = packet.pts - delay, self._time_base
            if self._last_dts is not None:  # a new encoder guesses its first ones, and at a variable rate too early
                packet.dts = max(packet.dts, self._last_dts + 1)
            self.latest_pts, self._last_dts = max(self.latest_pts, packet.pts), packet.dts
            is_clean_cut = self._inside.popleft() == self.latest_pts
            is_clean_cut &= self._encoder.name != "gif"  # a new encoder would repeat the file's header
            if self._log:
                times = packet.pts, packet.dts, packet.duration
                self._log.add(Entry(*times, packet.is_keyframe, is_clean_cut, bytes(packet)))
            self._stream.container.mux(packet)


def _with_palette(frame: Any) -> Any:
    """The picture's own 256 most common colours. FFmpeg would convert it to a fixed palette."""
    pixels = np.ascontiguousarray(frame.to_ndarray(format="argb")).view(np.uint32)
    codes, places, counts = np.unique(pixels.ravel(), return_inverse=True, return_counts=True)
    colours = codes.view(np.uint8).reshape(-1, 4)
    palette = np.resize(colours[np.argsort(-counts)[:256]], (256, 4))
    _, nearest = cv2.batchDistance(colours, palette, cv2.CV_32F, normType=cv2.NORM_L2, K=1)
    indices = nearest.astype(np.uint8)[places].reshape(frame.height, frame.width)
    return av.VideoFrame.from_ndarray((indices, palette), "pal8")
