"""Build an export's example.c and tiler.h strictly, and run them around the real model."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

STAND_IN = Path(__file__).parent / "fixtures" / "piped_tflite"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
STRICT = ["-std=c99", *WARNINGS, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


class Example:
    def __init__(self, folder, scratch):
        self.model, self.program = folder / "model.tflite", scratch / "upscale"
        self.card = json.loads((folder / "model.json").read_text())
        self.bytes = [
            (folder / name).stat().st_size for name in ("input.bin", "expected_output.bin")
        ]
        command = ["cc", *STRICT, "-I", STAND_IN, folder / "example.c", "-o", self.program]
        subprocess.run(command, check=True)

    def __call__(self, frame):
        height, width, channels = np.atleast_3d(frame).shape
        done = self.run(frame.tobytes(), width, height, channels)
        assert (done.returncode, done.stderr.decode()) == (0, "")
        shape = (height * self.card["scale"], width * self.card["scale"], *frame.shape[2:])
        return np.frombuffer(done.stdout, np.uint8).reshape(shape)

    def run(self, given, *arguments, tiles=1000):
        """The model fails after that many `tiles`."""
        (windows, invoke), (result, results) = os.pipe(), os.pipe()
        variables = {"INPUT_BYTES": str(self.bytes[0]), "OUTPUT_BYTES": str(self.bytes[1])}
        variables |= {"INVOKE_PIPE": f"/dev/fd/{invoke}", "RESULT_PIPE": f"/dev/fd/{result}"}
        command = [self.program, self.model, *map(str, arguments)]
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self._serve, windows, results, tiles)
            try:
                options = {"capture_output": True, "pass_fds": (invoke, result), "timeout": 60}
                return subprocess.run(command, input=given, env=variables, **options)
            finally:
                os.close(invoke)
                os.close(result)

    def _serve(self, windows, results, tiles):
        with open(windows, "rb") as source, open(results, "wb") as sink:  # noqa: PTH123
            interpreter = Interpreter(str(self.model))
            interpreter.allocate_tensors()
            (given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()
            while (window := source.read(self.bytes[0])) and (tiles := tiles - 1) >= 0:
                samples = np.frombuffer(window, given["dtype"]).reshape(given["shape"])
                interpreter.set_tensor(given["index"], samples)
                interpreter.invoke()
                sink.write(interpreter.get_tensor(taken["index"]).tobytes())
                sink.flush()
