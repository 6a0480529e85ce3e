"""The link between two nodes: by reference within a process, and topics between processes.

Between processes, detections travel with the frame that they belong to: `stage_0/detections` with `stage_0/image`.
Stamps can repeat, so that frame's `frame_id` holds a checksum of the detections' message, and they pair by that.
"""

import zlib
from collections.abc import Callable
from typing import Protocol

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from hierlight_core.detections import Detections
from hierlight_core.wire.detections import encode_detections
from hierlight_core.wire.images import encode_image
from hierlight_ros.packet import Packet

Deliver = Callable[[Packet], None]
FRAME_DEPTH, DETECTIONS_DEPTH = 4, 10
NO_FRAME = np.empty((0, 0, 3), np.uint8)


def frame_topic(detections_topic: str) -> str:
    return detections_topic.replace("/detections", "/image") if "/" in detections_topic else f"{detections_topic}/image"


def pairing_key(message: bytes) -> str:
    return f"detections_{zlib.crc32(memoryview(message.rstrip(bytes(1)))[4:]):08x}"  # transports may pad either end


class Outlet:
    """Sends frames on `topic`. Nothing is serialised unless someone in another process subscribes."""

    def __init__(self, node: Node, topic: str):
        self.local: list[Deliver] = []
        self.publisher = self._create(node, topic)

    def _create(self, node: Node, topic: str) -> Publisher:
        return node.create_publisher(Image, topic, FRAME_DEPTH)

    @property
    def heard(self) -> bool:
        return bool(self.local) or self.publisher.get_subscription_count() > 0

    def send(self, packet: Packet) -> None:
        if self.publisher.get_subscription_count():
            self._publish(packet)
        for deliver in list(self.local):
            deliver(packet)

    def _publish(self, packet: Packet) -> None:
        assert packet.scene
        self.publisher.publish(encode_image(packet.header, packet.scene.image))


class DetectionsOutlet(Outlet):
    """Sends detections on `topic`, and their frame beside them. `shown` may add to what the message lists."""

    shown: Callable[[Detections], Detections] | None = None

    def _create(self, node: Node, topic: str) -> Publisher:
        self._frames = node.create_publisher(
            Image, frame_topic(topic), DETECTIONS_DEPTH
        )  # so neither outlasts the other
        return node.create_publisher(Detection2DArray, topic, DETECTIONS_DEPTH)

    def _publish(self, packet: Packet) -> None:
        assert packet.detections is not None
        message = encode_detections(packet.header, self.shown(packet.detections) if self.shown else packet.detections)
        self.publisher.publish(message)
        if self._frames.get_subscription_count():  # an empty frame tells the next node not to wait for one
            header = packet.header._replace(frame_id=pairing_key(message))
            self._frames.publish(encode_image(header, packet.scene.image if packet.scene else NO_FRAME))


class Subscriber(Protocol):
    """The receiving end of a link."""

    topic: str

    def tick(self) -> None: ...

    def close(self) -> None: ...


class LocalSubscriber:
    def __init__(self, outlet: Outlet, deliver: Deliver):
        self.topic, self._outlet, self._deliver = outlet.publisher.topic_name, outlet, deliver
        outlet.local.append(deliver)

    def tick(self) -> None:
        pass

    def close(self) -> None:
        self._outlet.local.remove(self._deliver)
