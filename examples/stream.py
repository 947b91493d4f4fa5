"""Upscale raw 8-bit RGB frames from standard input to standard output.

    camera | python stream.py model.tflite WIDTH HEIGHT [gpu | DELEGATE.so] | display

Needs only numpy, ai-edge-litert, and retina-tf installed with --no-deps.
"""

import sys

import numpy as np
from ai_edge_litert.interpreter import load_delegate

from retina_tf.runtime import Upscaler

model, width, height, *where = sys.argv[1:]
if where == ["gpu"]:
    upscale = Upscaler(model, device="gpu")
else:
    upscale = Upscaler(model, delegate=load_delegate(where[0]) if where else None)
frame = np.empty((int(height), int(width), 3), np.uint8)
while (count := sys.stdin.buffer.readinto(frame)) == frame.size:
    sys.stdout.buffer.write(upscale(frame))
    sys.stdout.buffer.flush()
if count:
    sys.exit(f"the last frame has {count} of {frame.size} bytes; are the width and height right?")
