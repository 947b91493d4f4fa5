"""Bursts of the CC0 sample, whose truth is known."""

import av
import cv2
import numpy as np

SIDE = 176


def view(scene, shift=(0, 0), angle=0, bend=0):
    """At twice a frame's size, in floats. `bend` is a curve that no homography follows."""
    y, x = np.mgrid[: 2 * SIDE, : 2 * SIDE].astype(np.float32) - SIDE
    turn = np.exp(1j * np.radians(angle)) * (1 + bend * (x**2 + y**2) / SIDE**2)
    places = (x + 1j * y) * turn + complex(*shift) + (290 + 340j)
    maps = np.float32(places.real), np.float32(places.imag)
    return cv2.remap(np.float32(scene), *maps, cv2.INTER_LANCZOS4)


def sensed(scene, noise=0, seed=0):
    frame = cv2.resize(scene, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return as_bytes(frame + np.random.default_rng(seed).normal(0, noise, frame.shape))


def as_bytes(levels):
    return np.uint8(np.clip(np.rint(levels), 0, 255))


def burst(scene, count, noise=3, angle=3, bend=0.01):
    """The first frame shows `view(scene)`."""
    moves = np.random.default_rng(0).uniform(-1, 1, (count, 4)) * [8, 8, angle, bend]
    moves[0] = 0
    return [sensed(view(scene, m[:2], *m[2:]), noise, seed) for seed, m in enumerate(moves)]


def psnr(image, truth):
    return 10 * np.log10(255**2 / np.mean((image - truth)[24:-24, 24:-24] ** 2))


def write_video(path, frames, codec="libx264", rotation=0, **options):
    quality = {"qmax": "2"} if codec == "mjpeg" else {"crf": "12"}
    with av.open(str(path), "w", options=options) as video:
        stream = video.add_stream(codec, rate=30, options=quality)
        coder = stream.codec_context
        coder.height, coder.width = frames[0].shape[:2]
        coder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.set_display_rotation(rotation)
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        video.mux(stream.encode())
