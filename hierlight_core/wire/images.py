"""sensor_msgs/Image and CompressedImage."""

import dataclasses

import cv2
import numpy as np

from hierlight_core.frames.encodings import to_bgr
from hierlight_core.frames.images import Image, decode_image
from hierlight_core.wire.cdr import PREFIX, Header, Reader, Writer


def encode_image(header: Header, image: Image) -> bytes:
    height, width = image.shape[:2]
    fields = (
        Writer()
        .header(header)
        .numbers("I", height, width)
        .string("bgr8")
        .numbers("B", 0)
        .numbers("I", 3 * width, image.size)
    )
    return b"".join([PREFIX, fields.content, np.ascontiguousarray(image).reshape(-1).data])


def encode_compressed(header: Header, form: str, content: bytes) -> bytes:
    return b"".join([PREFIX, Writer().header(header).string(form).numbers("I", len(content)).content, content])


def encode_png(header: Header, image: Image) -> bytes:
    return encode_compressed(header, "png", cv2.imencode(".png", image)[1].tobytes())


@dataclasses.dataclass(frozen=True, eq=False)
class ImageMessage:
    """A message as it arrived. Its pixels are converted only if someone gets to use them."""

    content: bytes
    compressed: bool = False
    black_hot: bool = False

    @property
    def header(self) -> Header:
        return Reader(self.content).header()

    @property
    def empty(self) -> bool:
        reader = Reader(self.content)
        reader.header()
        return not self.compressed and 0 in reader.numbers("I", 2)

    def pixels(self) -> Image:
        reader = Reader(self.content)
        reader.header()
        if self.compressed:
            reader.string()  # drivers fill `format` in many ways, and the content says what it is
            return decode_image(bytes(reader.octets()), "compressed image")
        (height, width), encoding = reader.numbers("I", 2), reader.string()
        (big_endian,), (step,) = reader.numbers("B"), reader.numbers("I")
        return to_bgr(reader.octets(), encoding, width, height, step, bool(big_endian), self.black_hot)
