"""Receive frames, and detections with their frames, from other processes."""

import time
from collections import deque
from typing import TYPE_CHECKING

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from hierlight_core.errors import HierLightError
from hierlight_core.wire.class_map import ClassMap
from hierlight_core.wire.detections import decode_detections
from hierlight_core.wire.images import ImageMessage
from hierlight_ros.links import DETECTIONS_DEPTH, FRAME_DEPTH, Deliver, frame_topic, pairing_key
from hierlight_ros.packet import Packet
from hierlight_ros.transport import WANTED_BUFFER, sockets_hold_a_frame, widen_sockets

if TYPE_CHECKING:
    from hierlight_ros.nodes.base import Step

FRAME_WAIT = 1.0  # seconds that detections wait for their frame
HISTORY_BYTES = 128 << 20
MAX_HISTORY = 1000  # frames, however small


class CameraSubscriber:
    """Follows a camera on `image`, or on `image/compressed` while that alone has a publisher.

    Best effort loses many large frames, so it subscribes reliably wherever all publishers offer that.
    """

    def __init__(self, node: "Step", deliver: Deliver, depth: int = 1):
        self._node, self._deliver, self._depth = node, deliver, depth
        self._raw, self._compressed = node.resolve_topic_name("image"), node.resolve_topic_name("image/compressed")
        if self._raw.endswith("/compressed"):  # `image` was remapped straight onto it
            self._raw, self._compressed = self._raw.removesuffix("/compressed"), self._raw
        elif self._compressed == node.resolve_topic_name("image/compressed", only_expand=True):
            self._compressed = f"{self._raw}/compressed"  # as in image_transport, remapping `image` moves both
        self._subscribe(self._raw, ReliabilityPolicy.RELIABLE)

    def _subscribe(self, topic: str, reliability: ReliabilityPolicy) -> None:
        self.topic, self._reliability, compressed = topic, reliability, topic == self._compressed

        def receive(content: bytes) -> None:
            message = ImageMessage(content, compressed, self._node.options.black_hot)
            self._deliver(Packet(message.header, message))

        qos = QoSProfile(depth=self._depth, reliability=reliability)
        self._subscription = self._node.create_subscription(
            CompressedImage if compressed else Image, topic, receive, qos, raw=True
        )
        widen_sockets()
        if reliability == ReliabilityPolicy.BEST_EFFORT and not compressed and not sockets_hold_a_frame():
            self._node.get_logger().warning(
                f"{topic} is best effort, so large frames get lost; run sysctl -w net.core.rmem_max={WANTED_BUFFER}"
            )

    def tick(self) -> None:
        for topic in (self._raw, self._compressed):
            if (reliability := _offered(self._node, topic)) is not None:
                if (topic, reliability) != (self.topic, self._reliability):
                    self.close()
                    self._subscribe(topic, reliability)
                return

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)


class DetectionsSubscriber:
    """Delivers each message, in order, with its frame.

    One of our nodes sends the frame along. Behind any other detector, and only with `camera` set, the frame is
    looked up by stamp among the camera's latest. Detections whose frame does not come are delivered without it.
    """

    def __init__(
        self,
        node: "Step",
        deliver: Deliver,
        topic: str,
        class_map: ClassMap,
        camera: bool,
        history_bytes: int = HISTORY_BYTES,
    ):
        self._node, self._deliver, self._class_map = node, deliver, class_map
        self.topic, self._frame_topic = node.resolve_topic_name(topic), node.resolve_topic_name(frame_topic(topic))
        self._may_use_camera, self._history_bytes = camera, history_bytes
        self._history: deque[tuple[str | int, ImageMessage]] = deque(maxlen=MAX_HISTORY)  # by pairing key or by stamp
        self._waiting: deque[tuple[float, str, Packet]] = deque()
        self._camera: CameraSubscriber | None = None
        self._grace = DETECTIONS_DEPTH  # messages that may outrun their frames while the two topics connect
        self._frames = node.create_subscription(Image, self._frame_topic, self._on_frame, DETECTIONS_DEPTH, raw=True)
        self._subscribe(ReliabilityPolicy.RELIABLE)
        self.tick()

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        qos = QoSProfile(depth=DETECTIONS_DEPTH, reliability=reliability)
        self._detections = self._node.create_subscription(
            Detection2DArray, self.topic, self._on_detections, qos, raw=True
        )

    def _on_frame(self, content: bytes) -> None:
        message = ImageMessage(content)
        self._remember(message.header.frame_id, message)

    def _on_camera(self, packet: Packet) -> None:
        assert isinstance(packet.frame, ImageMessage)
        self._remember(packet.header.nanoseconds, packet.frame)

    def _remember(self, key: str | int, message: ImageMessage) -> None:
        self._history.append((key, message))
        self._pair()
        while len(self._history) > 1 and sum(len(held.content) for _, held in self._history) > self._history_bytes:
            self._history.popleft()

    def _on_detections(self, content: bytes) -> None:
        try:
            header, detections = decode_detections(content, self._class_map)
        except HierLightError as error:
            self._node.health.fault(f"{self.topic}: {error}")
            return
        self._waiting.append((time.monotonic() + FRAME_WAIT, pairing_key(content), Packet(header, None, detections)))
        self._pair()

    def _pair(self) -> None:
        while self._waiting:
            deadline, key, packet = self._waiting[0]
            keys = [held for held, _ in self._history]
            frame = None
            if key in keys:  # sent along, and in order: whatever came before it is of no more use
                frame = [self._history.popleft() for _ in range(keys.index(key) + 1)][-1][1]
                self._grace = 0
            elif packet.header.nanoseconds in keys and not self._node.count_publishers(self._frame_topic):
                frame = self._history[-1 - keys[::-1].index(packet.header.nanoseconds)][1]
            elif time.monotonic() < deadline:
                return
            self._waiting.popleft()
            if frame is None and self._grace and self._node.count_publishers(self._frame_topic):
                self._grace -= 1
                self._node.health.counts["dropped"] += 1
                continue
            self._deliver(Packet(packet.header, None if frame is None or frame.empty else frame, packet.detections))

    def tick(self) -> None:
        if (reliability := _offered(self._node, self.topic)) not in (None, self._detections.qos_profile.reliability):
            self._node.destroy_subscription(self._detections)
            self._subscribe(reliability)
        use_camera = self._may_use_camera and not self._node.count_publishers(self._frame_topic)
        if use_camera and not self._camera:
            self._camera = CameraSubscriber(self._node, self._on_camera, FRAME_DEPTH)
        elif self._camera and not use_camera:
            self._camera.close()
            self._camera = None
            self._history = deque((entry for entry in self._history if isinstance(entry[0], str)), MAX_HISTORY)
        if self._camera:
            self._camera.tick()
        self._pair()

    def close(self) -> None:
        for subscription in (self._frames, self._detections):
            self._node.destroy_subscription(subscription)
        if self._camera:
            self._camera.close()


def _offered(node: "Step", topic: str) -> ReliabilityPolicy | None:
    """Return the best reliability that all of the topic's publishers offer, or None if it has none."""
    offers = {info.qos_profile.reliability for info in node.get_publishers_info_by_topic(topic)}
    if not offers:
        return None
    return ReliabilityPolicy.RELIABLE if offers == {ReliabilityPolicy.RELIABLE} else ReliabilityPolicy.BEST_EFFORT
