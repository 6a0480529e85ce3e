"""The usual way to run YOLO in ROS 2, as yolo_ros does: `predict` on PyTorch, and messages built as objects.

ros_peer.py starts it, with a checkpoint, a size and a confidence.
"""

import sys
from pathlib import Path

import numpy as np
import rclpy
from peers import Peer
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from hierlight_ros.transport import prepare_for_large_frames, widen_sockets


def main(checkpoint: str, size: str, confidence: str) -> None:
    peer = Peer(Path(checkpoint), int(size), float(confidence))
    names = peer.model.names
    prepare_for_large_frames(camera=True)  # frames reach it as fast as they reach our nodes
    rclpy.init(args=[])
    node = rclpy.create_node("plain")
    publisher = node.create_publisher(Detection2DArray, "detections", 10)

    def on_image(message: Image) -> None:
        image = np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3)
        result = Detection2DArray(header=message.header)
        for x1, y1, x2, y2, score, label in peer.table(image).tolist():
            detection, guess = Detection2D(), ObjectHypothesisWithPose()
            guess.hypothesis.class_id, guess.hypothesis.score = names[int(label)], score
            detection.results.append(guess)
            box = detection.bbox
            box.center.position.x, box.center.position.y = (x1 + x2) / 2, (y1 + y2) / 2
            box.size_x, box.size_y = x2 - x1, y2 - y1
            result.detections.append(detection)
        publisher.publish(result)

    node.create_subscription(Image, "image", on_image, 1)
    widen_sockets()
    try:
        rclpy.spin(node)
    except Exception:  # SIGTERM ends the context under whatever is running
        if rclpy.ok():
            raise


if __name__ == "__main__":
    main(*sys.argv[1:])
