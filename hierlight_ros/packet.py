"""What passes from node to node."""

import dataclasses
from functools import cached_property

from hierlight_core.detections import Detections
from hierlight_core.frames.images import Image
from hierlight_core.inference.cascade import Scene
from hierlight_core.wire.cdr import Header
from hierlight_core.wire.images import ImageMessage


@dataclasses.dataclass(frozen=True, eq=False)
class Packet:
    """A frame and, past the detector, its detections. `frame` is None where it could not be found."""

    header: Header
    frame: Scene | ImageMessage | None
    detections: Detections | None = None

    @cached_property
    def scene(self) -> Scene | None:
        return Scene(self.frame.pixels()) if isinstance(self.frame, ImageMessage) else self.frame

    @property
    def image(self) -> Image | None:
        return self.scene.image if self.scene else None

    def with_detections(self, detections: Detections) -> "Packet":
        return Packet(self.header, self.scene, detections)
