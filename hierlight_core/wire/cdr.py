"""The few pieces of CDR, ROS 2's wire format, that our messages need."""

import struct
from typing import Any, NamedTuple

from hierlight_core.errors import HierLightError

PREFIX = b"\0\1\0\0"  # little-endian; alignment counts from its end
TRUNCATED = "a message ends in the middle of a field"


class Header(NamedTuple):
    sec: int
    nanosec: int
    frame_id: str

    @classmethod
    def at(cls, nanoseconds: int, frame_id: str) -> "Header":
        return cls(nanoseconds // 10**9, nanoseconds % 10**9, frame_id)

    @property
    def seconds(self) -> float:
        return self.nanoseconds / 1e9

    @property
    def nanoseconds(self) -> int:
        return self.sec * 10**9 + self.nanosec


class Writer:
    """Builds a run of fields that will start `offset` bytes after the prefix."""

    def __init__(self, offset: int = 0):
        self._offset, self.content = offset, b""

    @property
    def end(self) -> int:
        return self._offset + len(self.content)

    def align(self, size: int) -> "Writer":
        self.content += bytes(-self.end % size)
        return self

    def numbers(self, code: str, *values: float) -> "Writer":
        self.align(struct.calcsize(code)).content += struct.pack(f"<{len(values)}{code}", *values)
        return self

    def string(self, text: str) -> "Writer":
        encoded = text.encode() + b"\0"
        self.numbers("I", len(encoded)).content += encoded
        return self

    def header(self, header: Header) -> "Writer":
        return self.numbers("i", header.sec).numbers("I", header.nanosec).string(header.frame_id)


class Reader:
    def __init__(self, message: bytes):
        self._view, self.at = memoryview(message)[len(PREFIX) :], 0
        self.order = "<" if message[1:2] == b"\1" else ">"

    def numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        size = struct.calcsize(code)
        self.at += -self.at % size
        return struct.unpack(f"{self.order}{count}{code}", self.take(size * count))

    def take(self, size: int) -> memoryview:
        self.at += size
        if self.at > len(self._view):
            raise HierLightError(TRUNCATED)
        return self._view[self.at - size : self.at]

    def octets(self) -> memoryview:
        return self.take(*self.numbers("I"))

    def string(self) -> str:
        return str(self.octets()[:-1], errors="replace")

    def header(self) -> Header:
        return Header(self.numbers("i")[0], self.numbers("I")[0], self.string())
