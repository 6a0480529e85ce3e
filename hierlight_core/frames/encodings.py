"""Convert the pixel encodings of ROS images to BGR."""

import cv2
import numpy as np

from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image, check_size, stretch

# OpenCV names a Bayer pattern by its second row's middle pixels; ROS by its top left four.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_COLOUR = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
}
_PLAIN = _COLOUR | {"mono": (1, cv2.COLOR_GRAY2BGR)} | {f"bayer_{name}": (1, code) for name, code in _BAYER.items()}
_PLANAR = {"nv12": (1, 1, cv2.COLOR_YUV2BGR_NV12), "nv21": (1, 1, cv2.COLOR_YUV2BGR_NV21)}
_PAIRED = dict.fromkeys(["yuv422", "uyvy"], (2, 1, cv2.COLOR_YUV2BGR_UYVY)) | dict.fromkeys(
    ["yuv422_yuy2", "yuyv"], (2, 1, cv2.COLOR_YUV2BGR_YUY2)
)

# Channels, bytes per channel, and the conversion
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    f"{name}{8 * depth}": (channels, depth, code) for name, (channels, code) in _PLAIN.items() for depth in (1, 2)
}
ENCODINGS |= {
    "8uc1": ENCODINGS["mono8"],
    "8uc3": ENCODINGS["bgr8"],
    "8uc4": ENCODINGS["bgra8"],
    "16uc1": ENCODINGS["mono16"],
}
ENCODINGS |= _PLANAR | _PAIRED


def to_bgr(
    data: bytes | memoryview,
    encoding: str,
    width: int,
    height: int,
    step: int,
    big_endian: bool = False,
    black_hot: bool = False,
) -> Image:
    """Return the picture in a raw image's buffer. Packed bgr8 is not copied; 16 bits are scaled by percentiles."""
    name = encoding.lower()
    if name not in ENCODINGS:
        raise HierLightError(f"image: unknown encoding {encoding[:40]!r}")
    check_size(width, height, "image")
    channels, depth, code = ENCODINGS[name]
    if ((name in _PLANAR or name in _PAIRED) and width % 2) or (name in _PLANAR and height % 2):
        raise HierLightError(f"image: {encoding} cannot have the odd size {width}×{height}")
    rows = height * 3 // 2 if name in _PLANAR else height
    if step < width * channels * depth:
        raise HierLightError(
            f"image: step is {step}, but a row of {width} {encoding} pixels takes {width * channels * depth} bytes"
        )
    if not step * rows <= len(data) < step * (rows + 1):
        fault = "short buffer" if len(data) < step * rows else "wrong step or height"
        raise HierLightError(f"image: {fault}: {len(data)} bytes, but {rows} rows with step {step} take {step * rows}")
    kind = np.dtype(f"{'>' if big_endian else '<'}u{depth}")
    pixels = np.ndarray((rows, width, channels), kind, data, strides=(step, channels * depth, depth))
    if depth > 1:
        pixels = stretch(pixels[:, :, :3] if channels == 4 else pixels)
        pixels = 255 - pixels if black_hot and code == cv2.COLOR_GRAY2BGR else pixels
    return np.ascontiguousarray(pixels) if code is None else cv2.cvtColor(pixels, code)
