"""The small messages that describe a camera or a model."""

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header as HeaderMessage
from vision_msgs.msg import LabelInfo, VisionClass, VisionInfo

from hierlight_core.geometry.camera import Intrinsics
from hierlight_core.model import Model
from hierlight_core.wire.cdr import Header


def camera_info(header: Header, width: int, height: int, intrinsics: Intrinsics | None) -> CameraInfo:
    """Without intrinsics the matrices stay zero, which is how ROS marks an uncalibrated camera."""
    stamped = HeaderMessage(stamp=Time(sec=header.sec, nanosec=header.nanosec), frame_id=header.frame_id)
    info = CameraInfo(header=stamped, width=width, height=height)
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
