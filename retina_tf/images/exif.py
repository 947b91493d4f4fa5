"""Orientation, resolution and colour space from EXIF and XMP. A broken block states nothing."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import imagecodecs
from PIL import Image
from PIL.ExifTags import IFD, Base, Interop

from retina_tf.images.picture import RESOLUTION_UNITS, Frame, spacing_of, upright


def apply(frame: Frame, blocks: Mapping[Any, Any]) -> Frame:
    """`blocks` has the keys of a Pillow image's `info`. What the frame already has is kept."""
    holder = Image.new("1", (0, 0))
    holder.info = {key: block for key, block in blocks.items() if block}
    tags: dict[int, Any] = {}
    is_adobe_rgb = False
    with suppress(SyntaxError, ValueError, TypeError, KeyError, OSError, struct.error):
        exif = holder.getexif()
        tags = dict(exif)
        is_adobe_rgb = exif.get_ifd(IFD.Interop).get(Interop.InteropIndex) == "R03"
    if is_adobe_rgb and not frame.icc and frame.pixels.shape[2:] == (3,):  # as cameras mark it
        frame = replace(frame, icc=imagecodecs.cms_profile("adobergb"))
    unit_mm = RESOLUTION_UNITS.get(tags.get(Base.ResolutionUnit, 2))
    spacing = spacing_of(tags.get(Base.XResolution), tags.get(Base.YResolution), unit_mm)
    return upright(replace(frame, spacing=frame.spacing or spacing), tags.get(Base.Orientation))
