"""Time and peak memory of the command on many small files and on one large photograph.

python benchmarks/archive.py LARGE_PHOTOGRAPH
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image
from skimage import data
from tables import markdown

PROGRAM = Path(sys.executable).with_name("retina-tf")


def measure(*arguments) -> list[str]:
    start = time.perf_counter()
    process = subprocess.Popen([PROGRAM, "upscale", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return [f"{time.perf_counter() - start:.1f}", f"{usage.ru_maxrss * 1024 / 1e6:.0f}"]


table, photo = [["work", "seconds", "peak MB"]], data.retina()
with tempfile.TemporaryDirectory() as scratch:
    for count in (5_000, 50_000):
        folder = Path(scratch, str(count))
        for number in range(count):
            top, left = 300 + number % 250, 300 + number // 250
            path = folder / str(number // 1000) / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(photo[top : top + 48, left : left + 64]).save(path)
        table.append([f"{count:,} JPEGs of 64×48, ×2", *measure(folder, "-o", f"{folder}-out")])
    width, height = Image.open(sys.argv[1]).size
    large = measure(sys.argv[1], "-o", f"{scratch}/large.png", "--scale", "4")
    table.append([f"one photograph of {width}×{height}, ×4, to PNG", *large])
print(markdown(table))
