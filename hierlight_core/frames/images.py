"""Decode and encode still images."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

from hierlight_core.errors import HierLightError
from hierlight_core.files import atomic

Image = NDArray[np.uint8]  # (height, width, 3), BGR
GREY = 114  # what lies beyond a frame's edge
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
MAX_PIXELS = 80_000_000
EXIF_ORIENTATION = 0x0112
MAX_SIDE = 32_000
JPEG_END = b"\xff\xd9"


def list_images(folder: Path) -> list[Path]:
    """Return the folder's images in order of name. Their stems identify them, so no two may share one."""
    by_stem: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if (
            path.suffix.lower() in SUFFIXES
            and not path.name.startswith(".")
            and by_stem.setdefault(path.stem, path) != path
        ):
            raise HierLightError(f"{path}: has the same stem as {by_stem[path.stem].name}; rename one")
    if not by_stem:
        raise HierLightError(f"{folder}: holds no images ({', '.join(SUFFIXES)})")
    return list(by_stem.values())


def check_size(width: int, height: int, origin: str) -> None:
    if width * height == 0:
        raise HierLightError(f"{origin}: the image is {width}×{height}, so it has no pixels")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise HierLightError(
            f"{origin}: {width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} a side"
        )


def read_image(path: Path) -> Image:
    try:
        return decode_image(path.read_bytes(), str(path))
    except OSError as error:
        raise HierLightError(f"{path}: {error.strerror}") from error


@contextlib.contextmanager
def _header(file: Path | io.BytesIO, origin: str) -> Iterator[PIL.Image.Image]:
    """Yield an image of which only the header is read. An oversized one is refused."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with PIL.Image.open(file) as header:
                check_size(*header.size, origin)
                yield header
    except PIL.Image.DecompressionBombError as error:
        raise HierLightError(f"{origin}: over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    # Once Ultralytics is imported, a file that Pillow cannot read makes it import a HEIF plug-in that we lack.
    except (OSError, SyntaxError, ValueError, IndexError, ImportError) as error:
        raise HierLightError(f"{origin}: not an image, or truncated") from error


def image_shape(path: Path) -> tuple[tuple[int, int], int]:
    """Return the upright width and height, and the EXIF orientation, without decoding."""
    with _header(path, str(path)) as header:
        # A PNG would be decoded whole in search of EXIF, and Pillow already gives a TIFF's size upright.
        orientation = header.getexif().get(EXIF_ORIENTATION, 1) if "exif" in header.info else 1
        return (header.size[::-1] if orientation in (5, 6, 7, 8) else header.size), orientation


def decode_image(content: bytes, origin: str) -> Image:
    """Return the upright picture in an image file's content."""
    with _header(io.BytesIO(content), origin) as header:
        header.verify()  # a PNG's checksums; libpng would print its own complaint
    # Ubuntu's OpenCV makes up the rest of a JPEG that is cut short. A thumbnail in the metadata has its own end.
    cut = isinstance(header, JpegImageFile) and content.rfind(JPEG_END) < _metadata_bytes(header)
    pixels = None if cut else cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise HierLightError(f"{origin}: a truncated or damaged {header.format} image")
    return pixels if pixels.dtype == np.uint8 else stretch(pixels)


def _metadata_bytes(header: JpegImageFile) -> int:
    return 2 + sum(4 + len(data) for _, data in header.applist)  # the start marker; each segment's marker and length


def stretch(counts: NDArray[np.integer | np.floating]) -> Image:
    """Scale deep pixels to 8 bits between two percentiles. A thermal camera uses a sliver of its 16-bit range."""
    low, high = np.percentile(counts[::2, ::2], [0.1, 99.9])
    return (
        ((counts.astype(np.float32) - np.float32(low)) * np.float32(255 / max(high - low, 1e-6)))
        .clip(0, 255)
        .round()
        .astype(np.uint8)
    )


def write_image(path: Path, image: Image) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
