"""What every source gives, and what it looks like."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from hierlight_core.errors import HierLightError
from hierlight_core.frames.images import Image
from hierlight_core.geometry.camera import Intrinsics

OnFault = Callable[[HierLightError], None]


@dataclasses.dataclass(frozen=True, eq=False)
class Frame:
    image: Image
    name: str | int  # a file's stem, or an index from 0
    intrinsics: Intrinsics | None = None  # where the source knows them
    captured: float = dataclasses.field(default_factory=time.monotonic, kw_only=True)
    seconds: float | None = dataclasses.field(default=None, kw_only=True)  # its time, where the source knows it
    stamp: int | None = dataclasses.field(default=None, kw_only=True)  # nanoseconds, from a bag

    @property
    def file_stem(self) -> str:
        return self.name if isinstance(self.name, str) else f"{self.name:06}"


class Source(Protocol):
    """Opening one fails if it has nothing to give."""

    rate: float | None  # frames a second to play it at; None for a live source, which sets its own pace
    length: int | None

    def frames(self, on_fault: OnFault) -> Iterator[Frame]:
        """Yield frames from the start. A frame that cannot be had goes to `on_fault`, and the rest follow."""

    def close(self) -> None:
        """End a waiting `frames`, from any thread."""
