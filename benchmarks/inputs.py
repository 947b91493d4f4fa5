"""Write the benchmark's inputs.

inputs.py FOLDER PHOTOGRAPH WIDTHxHEIGHT...     an empty PHOTOGRAPH is scikit-image's
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom import uid
from skimage import data

from retina_tf.core import pixels
from retina_tf.core.resampling import resize
from retina_tf.images.files import read_pixels

FOLDERS = {"40": (40, (576, 750)), "500": (500, (48, 64)), "2000": (2000, (48, 64))}


def write_png(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.atleast_3d(image)[..., ::-1])


def write_dicom(path, image):
    header = pydicom.Dataset()
    header.SOPClassUID, header.Modality = uid.SecondaryCaptureImageStorage, "OP"
    header.StudyInstanceUID, header.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    header.set_pixel_data(image, "RGB", 8)
    header.save_as(path, enforce_file_format=True)


folder, source, *sizes = sys.argv[1:]
photo = pixels.to_rgb(read_pixels(Path(source))) if source else data.retina()
for size in sizes:
    image = resize(photo, tuple(map(int, size.split("x")[::-1])))
    write_png(Path(folder, size, "rgb.png"), image)
    write_png(Path(folder, size, "grey.png"), image[..., 1])
    write_png(Path(folder, size, "deep.png"), image * np.uint16(257))
    write_dicom(Path(folder, size, "rgb.dcm"), image)
for name, (count, size) in FOLDERS.items():
    image = resize(photo, size)
    for number in range(count):
        write_png(Path(folder, name, f"{number}.png"), image)
