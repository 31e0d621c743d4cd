"""Reads a photo upright, by its EXIF data; and encodes one."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from vidalign.errors import InputError, reading_input
from vidalign.geometry.arrays import Array
from vidalign.media.container import check_size
from vidalign.settings import MOST_PHOTO_PIXELS
from vidalign.sources.source import Source

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF", "AVIF", "HEIF")  # Pillow's others include PostScript
JPEG_QUALITY = 95
DEEP_MODES = ("I", "I;16", "I;16B", "I;16L", "F")  # grey of over 8 bits, which Pillow would clip rather than scale

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)


def read_photo_in_worker(path: Source, colour: bool = False) -> Array:
    """Up to our limit for photos. Pillow's own is lower, and holds for the whole process, so that must be ours."""
    Image.MAX_IMAGE_PIXELS = None
    return read_photo(path, MOST_PHOTO_PIXELS, colour)


def read_photo(path: Source, most_pixels: int, colour: bool = False) -> Array:
    """uint8 grey, or BGR. A photo's pixels are square, whatever its resolution tags say."""
    with _opened(path, most_pixels) as image:
        if not colour:
            image.draft("L", image.size)  # A JPEG then gives its luma as stored.
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in DEEP_MODES:
            grey = cv2.normalize(np.asarray(image, np.float32), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
            return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) if colour else grey
        pixels = np.asarray(image.convert("RGB" if colour else "L"))
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if colour else pixels


def photo_size(path: Source) -> tuple[int, int]:
    """Its width and height, upright, from the header alone."""
    with _opened(path, MOST_PHOTO_PIXELS) as image:
        # A PNG file's own `getexif` would decode the pixels.
        is_turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if is_turned else image.size


@contextmanager
def _opened(path: Source, most_pixels: int) -> Iterator[Image.Image]:
    with reading_input():
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError("unreadable", "not a regular file")
        file = path.open("rb")
    try:
        with file, Image.open(file, formats=FORMATS) as image:
            check_size(image.width, image.height, most_pixels)
            yield image
    except UnidentifiedImageError as error:
        raise InputError("not_video", "not a picture, or its header is damaged") from error
    except Image.DecompressionBombError as error:
        raise InputError("too_large", f"it is over the limit of {most_pixels:,} pixels; scale it down") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError("decode_errors", f"the picture is damaged ({error})") from error


def jpeg(bgr: Array) -> bytes:
    is_encoded, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    if not is_encoded:
        raise InputError("too_large", "it is too wide or too high for a JPEG file")
    return data.tobytes()
