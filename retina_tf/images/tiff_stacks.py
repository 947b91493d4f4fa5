"""What ImageJ, OME and tifffile say of a TIFF's pages: their axes, times and pixel size.

Names, dates, annotations and regions are left behind: they can be personal, or in old pixels.
"""

import json
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import tifffile
from tifffile import PHOTOMETRIC, TiffPage

from retina_tf.images.picture import Frame, Unusable, bits_in_use, spacing_of

_MM_PER_UNIT = {
    **dict.fromkeys(["micron", "microns", "um", "µm", "μm", "\\u00B5m"], 1e-3),
    **{"nm": 1e-6, "mm": 1.0, "cm": 10.0, "m": 1000.0, "inch": 25.4, "in": 25.4},
}
_IMAGEJ_KEYS = (
    *("ImageJ", "images", "channels", "slices", "frames", "order", "hyperstack", "mode"),
    *("unit", "yunit", "zunit", "tunit", "vunit", "spacing", "finterval", "fps", "loop"),
    *("xorigin", "yorigin", "zorigin", "min", "max", "cf", "c0", "c1", "c2", "c3", "c4"),
)
_OME_NAMESPACE = "http://www.openmicroscopy.org/Schemas/OME/2016-06"


def resolution(page: TiffPage) -> tuple[float, float]:
    """Pixels per unit, across and down; 0 if unstated."""
    x, y = (page.tags.valueof(tag, (0, 1)) for tag in ("XResolution", "YResolution"))
    return x[0] / (x[1] or 1), y[0] / (y[1] or 1)


class Stack:
    """Pages with a description of their own. By default it says nothing of their size."""

    tags: tuple[Any, ...] = ()  # more for the first page, as tifffile takes them

    def calibrated(self, frames: list[Frame]) -> list[Frame]:
        return frames

    def description(self, frames: list[Frame], note: str) -> str:
        return note

    def resolution(self, frame: Frame) -> dict[str, Any]:
        return {}


class Shaped(Stack):
    def __init__(self, shape: list[int], axes: str | None) -> None:
        self._shape, self._axes = shape, axes

    def description(self, frames: list[Frame], note: str) -> str:
        axes = {"axes": self._axes} if self._axes else {}
        return json.dumps({"shape": [*self._shape, *frames[0].pixels.shape], **axes, "note": note})


class ImageJ(Stack):
    def __init__(self, stated: dict[str, Any], pages: list[TiffPage]) -> None:
        if stated.get("images", 1) > len(pages):
            raise Unusable("an ImageJ stack without a page for each image is not supported")
        self._stated = {"ImageJ": "1.11a"} | {k: stated[k] for k in _IMAGEJ_KEYS if k in stated}
        self._size = pages[0].imagewidth, pages[0].imagelength
        self._resolution, self._unit = resolution(pages[0]), pages[0].resolutionunit
        display: dict[str, Any] = {key: stated[key] for key in ("LUTs", "Ranges") if key in stated}
        self.tags = tifffile.imagej_metadata_tag(display, "<")

    def calibrated(self, frames: list[Frame]) -> list[Frame]:
        x_mm = _MM_PER_UNIT.get(self._stated.get("unit", ""))
        y_mm = _MM_PER_UNIT.get(self._stated.get("yunit", ""), x_mm)
        if not x_mm or not y_mm:
            return frames
        spacing = spacing_of(self._resolution[0] / x_mm, self._resolution[1] / y_mm, 1)
        return [replace(frame, spacing=spacing, is_calibrated=True) for frame in frames]

    def description(self, frames: list[Frame], note: str) -> str:
        stated: dict[str, Any] = self._stated | {"note": note}
        for key, ratio in zip(("xorigin", "yorigin"), self._ratios(frames[0]), strict=True):
            if key in stated:
                stated[key] *= ratio
        values = (str(v).lower() if isinstance(v, bool) else v for v in stated.values())
        return "".join(f"{key}={value}\n" for key, value in zip(stated, values, strict=True))

    def resolution(self, frame: Frame) -> dict[str, Any]:
        """In the stack's own unit, whether or not that is a length."""
        if not all(self._resolution):
            return {}
        (x, y), (across, down) = self._resolution, self._ratios(frame)
        return {"resolution": (x * across, y * down), "resolutionunit": self._unit}

    def _ratios(self, frame: Frame) -> tuple[float, float]:
        return frame.pixels.shape[1] / self._size[0], frame.pixels.shape[0] / self._size[1]


class Ome(Stack):
    def __init__(self, xml: str, pages: list[TiffPage]) -> None:
        self._root = ElementTree.fromstring(xml)
        self._sizes = [(page.imagelength, page.imagewidth) for page in pages]

    def calibrated(self, frames: list[Frame]) -> list[Frame]:
        frames = list(frames)
        for pixels in self._root.iterfind("{*}Image/{*}Pixels"):
            y, x = (
                float(pixels.get(f"PhysicalSize{axis}", 0))
                * _MM_PER_UNIT.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
                for axis in "YX"
            )
            for number in self._pages_of(pixels):
                frame = frames[number]
                bits = bits_in_use(frame.pixels, int(pixels.get("SignificantBits", 0)))
                frames[number] = replace(frame, bits=bits or frame.bits)
                if x > 0 and y > 0:
                    frames[number] = replace(frames[number], spacing=(y, x), is_calibrated=True)
        return frames

    def description(self, frames: list[Frame], note: str) -> str:
        new_sizes = {
            old: frame.pixels.shape for old, frame in zip(self._sizes, frames, strict=True)
        }
        root = ElementTree.Element("OME", xmlns=_OME_NAMESPACE)
        if uuid := self._root.get("UUID"):  # by which the other files of a set know this one
            root.set("UUID", uuid)
        for number, old in enumerate(self._root.iterfind("{*}Image/{*}Pixels")):
            image = ElementTree.SubElement(root, "Image", ID=f"Image:{number}")
            if number == 0:
                ElementTree.SubElement(image, "Description").text = note
            pixels = ElementTree.SubElement(image, "Pixels", old.attrib, BigEndian="false")
            size = int(old.attrib["SizeY"]), int(old.attrib["SizeX"])
            for axis, before, after in zip("YX", size, new_sizes.get(size, size), strict=False):
                pixels.set(f"Size{axis}", str(after))
                if physical := old.get(f"PhysicalSize{axis}"):
                    pixels.set(f"PhysicalSize{axis}", repr(float(physical) * before / after))
            if "Interleaved" in old.attrib and frames[0].pixels.ndim == 3:
                pixels.set("Interleaved", "true")
            for name in ("Channel", "TiffData", "Plane"):
                for part in old.iterfind(f"{{*}}{name}"):
                    copy = ElementTree.SubElement(pixels, name, part.attrib)
                    if (file := self._other_file(part)) is not None:
                        ElementTree.SubElement(copy, "UUID", file.attrib).text = file.text
        return '<?xml version="1.0" encoding="UTF-8"?>' + ElementTree.tostring(root, "unicode")

    def _pages_of(self, pixels: ElementTree.Element) -> list[int]:
        numbers: list[int] = []
        for part in pixels.iterfind("{*}TiffData"):
            first = int(part.get("IFD", 0))
            count = int(part.get("PlaneCount", 1 if "IFD" in part.attrib else len(self._sizes)))
            if self._other_file(part) is None:
                numbers += range(len(self._sizes))[first : first + count]
        return numbers

    def _other_file(self, part: ElementTree.Element) -> ElementTree.Element | None:
        file = part.find("{*}UUID")
        return None if file is None or self._root.get("UUID") in (None, file.text) else file


def read(tiff: tifffile.TiffFile, pages: list[TiffPage]) -> Stack | None:
    # OME states the samples' type and count, so it would be wrong about any that are converted.
    is_kept = pages[0].photometric != PHOTOMETRIC.PALETTE and pages[0].bitspersample != 1
    if (xml := tiff.ome_metadata) and is_kept and "Pixels" in xml:
        with suppress(ElementTree.ParseError):
            return Ome(xml, pages)
    if stated := tiff.imagej_metadata:
        return ImageJ(stated, pages)
    is_plain = pages[0].axes != "SYX" and not pages[0].extrasamples and is_kept
    if len(pages) > 1 and is_plain and tiff.is_shaped:
        first = tiff.series[0]
        outer = list(first.shape[: -len(pages[0].shape)])
        if math.prod(outer) == len(pages):
            return Shaped(outer, first.axes)
    return None
