"""The end of the chain, in whichever node is last: select the detections and publish them."""

from rclpy.qos import DurabilityPolicy, QoSProfile
from vision_msgs.msg import LabelInfo, VisionInfo

from hierlight_core.inference.selection import Selector
from hierlight_core.inference.tiling import Tiling
from hierlight_core.model import Model
from hierlight_ros.links import DetectionsOutlet
from hierlight_ros.messages import label_info, vision_info
from hierlight_ros.nodes.base import Step
from hierlight_ros.packet import Packet

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Reporter:
    """Give it a selector with `use` before the first `send`."""

    def __init__(self, node: Step, model: Model):
        self.outlet = node.outlet(DetectionsOutlet, "detections")
        self._node, self._model, self.tiling = node, model, Tiling(node.options, model)
        self._labels = node.create_publisher(LabelInfo, "label_info", LATCHED)
        self._vision = node.create_publisher(VisionInfo, "vision_info", LATCHED)
        self._vision.publish(vision_info(model, self._labels.topic_name))

    def use(self, selector: Selector) -> None:
        self._selector = selector
        self._labels.publish(label_info(self._model, selector.confidence))

    def send(self, packet: Packet) -> None:
        assert packet.detections is not None
        self.outlet.send(packet.with_detections(self._selector(packet.detections, self.tiling.passes(packet.image))))

    def close(self) -> None:
        for publisher in (self._labels, self._vision):
            self._node.destroy_publisher(publisher)
