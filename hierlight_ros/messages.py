"""The small messages that go through rclpy's objects."""

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header as HeaderMessage
from vision_msgs.msg import LabelInfo, VisionClass, VisionInfo

from hierlight_core.geometry.camera import Intrinsics, Pose
from hierlight_core.geometry.poses import body_quaternion
from hierlight_core.model import Model
from hierlight_core.wire.cdr import Header


def header_message(header: Header) -> HeaderMessage:
    return HeaderMessage(stamp=Time(sec=header.sec, nanosec=header.nanosec), frame_id=header.frame_id)


def read_header(message: HeaderMessage) -> Header:
    return Header(message.stamp.sec, message.stamp.nanosec, message.frame_id)


def read_intrinsics(info: CameraInfo) -> Intrinsics | None:
    """Return None for an uncalibrated camera. A region of interest is allowed for; binning only scales."""
    matrix, window = np.array(info.k, float).reshape(3, 3), info.roi
    if not (matrix[0, 0] > 0 and matrix[1, 1] > 0 and info.width and info.height):
        return None
    matrix[:2, 2] -= window.x_offset, window.y_offset
    return Intrinsics(
        window.width or info.width, window.height or info.height, matrix, tuple(info.d), info.distortion_model
    )


def airframe_pose(header: Header, camera: Pose) -> PoseStamped:
    message = PoseStamped(header=header_message(header._replace(frame_id="map")))
    at, turn = message.pose.position, message.pose.orientation
    (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w) = camera.position.tolist(), body_quaternion(camera)
    return message


def camera_info(header: Header, width: int, height: int, intrinsics: Intrinsics | None) -> CameraInfo:
    """Without intrinsics the matrices stay zero, which is how ROS marks an uncalibrated camera."""
    info = CameraInfo(header=header_message(header), width=width, height=height)
    if intrinsics:
        matrix = intrinsics.rescaled(width, height).matrix
        info.distortion_model, info.d = intrinsics.distortion_model, list(intrinsics.distortion)
        info.k, info.r, info.p = matrix.ravel(), np.eye(3).ravel(), np.c_[matrix, np.zeros(3)].ravel()
    return info


def label_info(model: Model, confidence: float) -> LabelInfo:
    classes = [VisionClass(class_id=label, class_name=name) for label, name in enumerate(model.manifest.classes)]
    return LabelInfo(class_map=classes, threshold=confidence)


def vision_info(model: Model, label_topic: str) -> VisionInfo:
    return VisionInfo(method=f"HierLight {model.name}", database_location=label_topic)
