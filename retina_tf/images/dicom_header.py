"""Make a DICOM header of any encoding into one that can be written, with its text untouched.

pydicom decodes an element when it is first read, and would encode it again in the character set
that the file declares, rightly or not. So text stays raw here, unless we ask for its value.
"""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from pydicom import Dataset
from pydicom.charset import convert_encodings, default_encoding
from pydicom.datadict import dictionary_has_tag, dictionary_VR, keyword_for_tag
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.errors import BytesLengthException
from pydicom.valuerep import STR_VR

SPACINGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
_WORD_BYTES = {"OW": 2, "OF": 4, "OL": 4, "OD": 8, "OV": 8}


def normalised(source: Dataset) -> Dataset:
    """Explicit VR Little Endian, without the pixels, or the private elements.

    Nothing says which of those are in pixel units.
    """
    header = Dataset()
    for tag in list(source.keys()):
        keyword, raw = keyword_for_tag(tag), source.get_item(tag)
        if tag.is_private or tag.group < 8 or keyword == "PixelData":
            continue
        vr = dictionary_VR(tag) if raw.VR in (None, "UN") and dictionary_has_tag(tag) else raw.VR
        if isinstance(raw, RawDataElement) and vr in STR_VR:
            text = _mended(raw.value or b"", str(vr), keyword)
            header[tag] = RawDataElement(tag, vr, len(text), text, 0, False, True)
        else:
            with suppress(BytesLengthException):  # a number of the wrong length states nothing
                header[tag] = _little_endian(source[tag], source.original_encoding[1])
    for keyword in SPACINGS:
        if keyword in header and header[keyword].is_empty:
            del header[keyword]
    declared = header.get("SpecificCharacterSet")
    encoding = default_encoding if declared is None else convert_encodings(declared)
    header.set_original_encoding(False, True, encoding)  # so that raw elements are written as such
    return header


def datasets(header: Dataset) -> Iterator[Dataset]:
    """It and its sequences' items. Dataset.walk would decode every element."""
    yield header
    for tag in list(header.keys()):
        if header.get_item(tag).VR == "SQ":
            for item in header[tag].value:
                yield from datasets(item)


def _little_endian(element: DataElement, is_little: bool | None) -> DataElement:
    if element.VR == "SQ":
        return DataElement(element.tag, "SQ", [normalised(item) for item in element.value])
    if element.VR in _WORD_BYTES and element.value and is_little is False:
        words = np.frombuffer(element.value, f"u{_WORD_BYTES[element.VR]}")
        return DataElement(element.tag, element.VR, words.byteswap().tobytes())
    return copy.copy(element)


def _mended(text: bytes, vr: str, keyword: str) -> bytes:
    """Decimal commas become points, and a spacing two positive numbers or nothing."""
    if vr == "DS":
        text = text.replace(b",", b"\\" if b"." in text else b".")
    if keyword in SPACINGS:
        values = text.replace(b"\\", b" ").replace(b"\0", b" ").split()
        try:
            is_sound = len(values) <= 2 and all(0 < float(value) < math.inf for value in values)
        except ValueError:
            is_sound = False
        text = b"\\".join((values * 2)[:2]) if is_sound else b""
    return text + (b"\0" if vr == "UI" else b" ") * (len(text) % 2)
