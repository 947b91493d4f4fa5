"""The time and memory of `retina-tf fuse`, from start to exit.

    python benchmarks/fusion_time.py [EYE]

EYE is a folder of one eye's captures. Without it, five of 1504 × 1000 are simulated.
"""

import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image
from processor import describe
from skimage import data
from tables import print_table
from timing import Program, race

PROGRAM = Path(sys.executable).with_name("retina-tf")


def frames(count, width, height):
    """The CC0 sample, turned, shifted and noisy."""
    scene = cv2.resize(data.retina(), (height, height), interpolation=cv2.INTER_AREA)
    rng = np.random.default_rng(0)
    noise = np.rint(rng.normal(0, 3, (2 * height, width, 3))).astype(np.int16)
    for _ in range(count):
        move = cv2.getRotationMatrix2D((height / 2, height / 2), rng.normal(0, 1), 1)
        move[:, 2] += rng.normal([(width - height) / 2, 0], height / 100)
        frame = cv2.warpAffine(scene, move, (width, height), flags=cv2.INTER_CUBIC)
        yield cv2.add(frame, noise[rng.integers(height) :][:height], dtype=cv2.CV_8U)


def stills(folder):
    folder.mkdir()
    for number, frame in enumerate(frames(5, 1504, 1000)):
        Image.fromarray(frame).save(folder / f"{number}.jpg", quality=50)
    return folder


def video(path, count):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "ultrafast"}, width=480, height=360)
        for frame in frames(count, 480, 360):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())
    return path


def rows(work):
    eye = Path(sys.argv[1]) if sys.argv[1:] else stills(work / "eye")
    cases = {f"{len(list(eye.iterdir()))} captures": eye}
    cases |= {f"{n:,} frames of 480 × 360": video(work / f"{n}.mp4", n) for n in (300, 3000)}
    yield ["Fusion at ×2", "Seconds", "MB"]
    for name, source in cases.items():
        (cost,) = race(Program(PROGRAM, "fuse", source, "-o", work / "out", output=work / "out"))
        yield [name, f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"]


if __name__ == "__main__":
    print(describe())
    with tempfile.TemporaryDirectory() as folder:
        print_table(rows(Path(folder)))
