"""What a benchmark's figures were measured on. Linux only."""

import os
import platform
import re
from pathlib import Path

_STATED = Path("/proc/cpuinfo").read_text()
HAS_DOT_PRODUCTS = bool(re.search(r"\b(avx512_vnni|avx_vnni|asimddp)\b", _STATED))


def describe():
    stated = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", _STATED, re.MULTILINE))
    name = stated.get("model name", platform.machine())
    if "cpu family" in stated:  # a virtual machine's name may not tell its generation
        name += f" (family {stated['cpu family']}, model {stated['model']})"
    having = "with" if HAS_DOT_PRODUCTS else "without"
    return f"{len(os.sched_getaffinity(0))} cores of {name}, {having} int8 dot products."
