"""A bag's image topic as a source."""

from collections.abc import Iterator
from pathlib import Path

from hierlight_core.errors import HierLightError
from hierlight_core.frames.frame import Frame, OnFault
from hierlight_core.options import Excerpt
from hierlight_core.wire.bag import COMPRESSED, IMAGE, Bag
from hierlight_core.wire.images import ImageMessage

UNKNOWN_RATE = 10.0


class BagSource:
    """A frame's name is its index on the topic. Each pass opens the bag anew, in the thread that reads it."""

    def __init__(self, path: Path, excerpt: Excerpt):
        self.path, self.excerpt = path, excerpt
        with Bag(path) as bag:
            self.topic = bag.choose(excerpt.topic, IMAGE, COMPRESSED)
            self.compressed, count = self.topic in bag.topics(COMPRESSED), bag.count(self.topic)
            self.length: int | None = count if excerpt.whole else None
            self.rate: float | None = (
                min((count - 1) / bag.seconds, 1000) if count > 1 and bag.seconds else UNKNOWN_RATE
            )

    def messages(self) -> Iterator[tuple[int, ImageMessage]]:
        with Bag(self.path) as bag:
            timed = (((time - bag.start) / 1e9, content) for time, content in bag.messages(self.topic))
            yield from ((index, ImageMessage(content, self.compressed)) for index, content in self.excerpt.of(timed))

    def frames(self, on_fault: OnFault) -> Iterator[Frame]:
        try:
            for index, message in self.messages():
                try:
                    stamp = message.header.nanoseconds
                    yield Frame(message.pixels(), index, seconds=stamp / 1e9 or None, stamp=stamp)
                except HierLightError as error:
                    on_fault(HierLightError(f"{self.path} frame {index}: {error}"))
        except HierLightError as error:  # the bag breaks off here
            on_fault(error)

    def close(self) -> None:
        pass
