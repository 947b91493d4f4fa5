"""Read a video frame by frame, with FFmpeg, as far as it can be read."""

from collections.abc import Iterator
from pathlib import Path

import av

from retina_tf.images.picture import Admit, Damaged, Frame, Unusable, upright

# Not FFmpeg's playlists, which name other files and hosts to open.
_OPTIONS = {"format_whitelist": "mov,avi,matroska"}
_ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # EXIF's, by the degrees to turn anticlockwise
_LOST = "damaged"
_SLACK = 0.05  # seconds


def read_frames(path: Path, admit: Admit) -> Iterator[Frame | Damaged]:
    """A frame that is damaged is yielded as such. `admit` hears of one frame's pixels.

    Raises Unusable or OSError, perhaps after some frames.
    """
    if not path.stat().st_size:
        raise Damaged("the file is empty")
    with path.open("rb") as file:
        try:
            with av.open(file, "r", container_options=_OPTIONS) as video:
                yield from _decoded(video, admit)
        except av.FFmpegError as error:
            raise Damaged("the video is cut off or damaged") from error


def _decoded(video: av.container.InputContainer, admit: Admit) -> Iterator[Frame | Damaged]:
    stream = video.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        raise Unusable("the file holds no video that can be decoded")
    admit(stream.codec_context.width * stream.codec_context.height)
    count, seconds, is_cut = 0, 0.0, False
    for packet in video.demux():
        if packet.pts is not None and packet.time_base:
            seconds = max(seconds, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not stream:
            continue
        is_cut = is_cut or packet.is_corrupt
        if video.format.name == "avi":  # whose length counts the frames that a camera dropped
            count = max(count, (packet.dts or 0) + (packet.duration or 1))
        else:
            count += bool(packet.size)
        try:
            frames = [] if packet.is_corrupt else stream.decode(packet)
        except av.FFmpegError:
            frames = []
            yield Damaged(_LOST)
        yield from (Damaged(_LOST) if frame.is_corrupt else _frame(frame) for frame in frames)
    if "matroska" in video.format.name:  # which states only its duration
        is_cut |= seconds < (video.duration or 0) / av.time_base - _SLACK
    if is_cut or count < stream.frames:
        raise Damaged("the video is cut off")


def _frame(frame: av.VideoFrame) -> Frame:
    is_deep = frame.format.components[0].bits > 8
    is_grey = len(frame.format.components) == 1 and not frame.format.has_palette
    kind = (("rgb24", "rgb48le"), ("gray", "gray16le"))[is_grey][is_deep]
    pixels = frame.to_ndarray(format=kind, interpolation="BICUBIC")
    return upright(Frame(pixels), _ORIENTATIONS.get(frame.rotation % 360))
