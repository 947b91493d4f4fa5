"""Upscale raw 8-bit RGB frames from standard input to standard output.

    camera | python stream.py model.tflite WIDTH HEIGHT [DELEGATE.so] | display

Needs only numpy, ai-edge-litert, and retina-tf installed with --no-deps.
"""

import sys

import numpy as np
from ai_edge_litert.interpreter import load_delegate

from retina_tf.runtime import Upscaler

model, width, height, *library = sys.argv[1:]
upscale = Upscaler(model, delegate=load_delegate(library[0]) if library else None)
frame = np.empty((int(height), int(width), 3), np.uint8)
while (count := sys.stdin.buffer.readinto(frame)) == frame.size:
    sys.stdout.buffer.write(upscale(frame))
    sys.stdout.buffer.flush()
if count:
    sys.exit(f"the last frame has {count} of {frame.size} bytes; are the width and height right?")
